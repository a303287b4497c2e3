"""What `./run` does. All but `launcher` needs only the standard library."""
