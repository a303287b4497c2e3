"""Carrying out the snakeboard's plans, with feedback."""
