"""What the three simulators share: the interface of a plant, and the hold on their clock."""
