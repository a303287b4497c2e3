"""Measuring a board: a gentle excitation, and the fit of its model to the motion."""
