"""MuJoCo's dynamics, on MJX."""
