"""Plots and films of a ride."""
