"""Fitting models to measured motion, for every robot."""
