"""The batter's nodes."""
