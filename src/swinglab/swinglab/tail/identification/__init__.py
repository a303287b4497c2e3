"""Finding out what a built tail is like, from its servos' targets and angles."""
