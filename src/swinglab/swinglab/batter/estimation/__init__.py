"""Estimating what is true of the batter and its world."""
