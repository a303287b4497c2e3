"""Deciding what the tail is to do."""
