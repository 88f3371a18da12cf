"""Stable-Baselines3's interface."""
