"""The robots as models for other programs, sized from their parameter files."""
