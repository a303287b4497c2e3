"""What the controller senses besides its joints: targets, its base, and its passive links."""
