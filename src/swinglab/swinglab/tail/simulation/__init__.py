"""Simulated tails, and the loops that run them."""
