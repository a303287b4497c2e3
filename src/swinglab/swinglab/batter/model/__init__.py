"""What the batter is, and its equations of motion."""
