"""What the tail is, and its equations of motion."""
