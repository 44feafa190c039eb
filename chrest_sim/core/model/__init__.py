"""What a theory is: its parameters, its models and its participants."""
