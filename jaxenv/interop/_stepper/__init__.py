"""Compiled steps for a loop in Python, which the outbound adapters share."""
