"""The statics of a tail with tendons, and the search for its controllers."""
