"""Simulated batters, and the loops that run them."""
