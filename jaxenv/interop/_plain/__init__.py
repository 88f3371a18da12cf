"""Spaces and values in the plainer forms that other libraries can describe."""
