"""Experiments that run the tail many times."""
