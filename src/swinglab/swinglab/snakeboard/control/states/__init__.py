"""The states that `GoalController` can be in."""
