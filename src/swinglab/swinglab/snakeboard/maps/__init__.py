"""Floor plans: where the board may be, and the way from one place to another."""
