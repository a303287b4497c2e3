"""Carrying out the tail's plans, with feedback."""
