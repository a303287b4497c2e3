"""What is true of the board and its floor, from noisy sensors."""
