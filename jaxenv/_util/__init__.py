"""Plumbing that knows nothing of environments: trees, messages, files, memory, devices and tracing."""
