"""Riding among people: a local planner that passes them, slows down or waits."""
