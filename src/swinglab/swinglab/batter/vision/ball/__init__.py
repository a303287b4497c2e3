"""Following the ball through camera frames, and scoring its flight."""
