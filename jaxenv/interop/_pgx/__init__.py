"""pgx, in both directions."""
