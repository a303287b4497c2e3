"""Rooms with a target and with things that are none, for the detector's survey."""
