"""The compiled form of the dynamics, which steps several tails in each instruction."""
