"""The tail's nodes."""
