"""Plots and films of the tail."""
