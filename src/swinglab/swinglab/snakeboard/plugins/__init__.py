"""A user's own planner, controller or trajectory, and what keeps the board safe from it."""
