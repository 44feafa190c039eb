"""What a study is: its rivals, its tasks and its search."""
