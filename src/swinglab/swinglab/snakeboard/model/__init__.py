"""What the snakeboard is, and its equations of motion."""
