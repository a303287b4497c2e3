"""A package of your own that builds on swinglab."""
