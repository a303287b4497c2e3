"""Experiments that run the batter many times."""
