"""A robot in the browser: its model and markers in 3D, and controls on its public interfaces."""
