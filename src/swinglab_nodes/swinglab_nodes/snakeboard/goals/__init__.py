"""The planner's goals: how they come in, are checked, and are reported on."""
