"""Methods compared over seeds and tasks."""
