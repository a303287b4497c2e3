"""The parts of the `state_machine` node."""
