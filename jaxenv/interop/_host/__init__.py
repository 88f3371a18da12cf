"""Environments that live on the host, called from compiled code."""
