"""Wrappers that change how actions take effect."""
