"""Hobby servos, which the snakeboard and the tail share."""
