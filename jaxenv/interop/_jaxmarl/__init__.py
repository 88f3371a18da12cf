"""To and from JaxMARL."""
