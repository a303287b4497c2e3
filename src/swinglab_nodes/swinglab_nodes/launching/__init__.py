"""What the launch files ask of the network, and private graphs for demos, benchmarks and tests."""
