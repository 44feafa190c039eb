"""The results and the methods, in the words of a paper."""
