"""Verdicts on a tail with tendons, whose passive joints no sensor measures."""
