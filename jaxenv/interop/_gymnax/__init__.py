"""gymnax, in both directions."""
