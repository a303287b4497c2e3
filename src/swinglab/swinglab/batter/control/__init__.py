"""Carrying out the batter's plans, with feedback."""
