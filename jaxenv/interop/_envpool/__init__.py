"""EnvPool, in both directions."""
