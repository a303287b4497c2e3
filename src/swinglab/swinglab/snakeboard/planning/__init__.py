"""Deciding what the snakeboard is to do."""
