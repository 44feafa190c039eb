"""What there is to say of each kind of result, as blocks that any renderer can show."""
