"""dm_env's interface."""
