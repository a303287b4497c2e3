"""Plots and films of the batter."""
