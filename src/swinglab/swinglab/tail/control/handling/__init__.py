"""Feedback and verdicts for the tasks that carry things and let them go."""
