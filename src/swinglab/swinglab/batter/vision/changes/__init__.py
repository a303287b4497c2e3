"""What has changed since the reference photo: the light, or the things in view."""
