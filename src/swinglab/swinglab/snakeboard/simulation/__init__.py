"""Simulated snakeboards, and the loops that run them."""
