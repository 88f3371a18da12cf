"""Gymnasium's small tabular tasks."""
