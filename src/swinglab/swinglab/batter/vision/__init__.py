"""Finding the target in camera images. `settings` is light; the other modules load OpenCV."""
