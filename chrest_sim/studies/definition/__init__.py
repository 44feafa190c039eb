"""What a study is, and where to find one."""
