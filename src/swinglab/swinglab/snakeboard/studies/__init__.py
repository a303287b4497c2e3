"""Experiments that run the snakeboard many times."""
