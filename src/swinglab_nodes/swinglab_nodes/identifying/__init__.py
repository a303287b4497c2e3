"""The action `identify`, as the snakeboard and the tail share it."""
