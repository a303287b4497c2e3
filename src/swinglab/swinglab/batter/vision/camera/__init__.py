"""A real camera: its frames, its lens, and where it stands."""
