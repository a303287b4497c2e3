"""Who commands a robot: the arbiter, its streams and results, and the stop that holds."""
