"""Deciding what the batter is to do."""
