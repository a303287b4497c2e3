"""Routes round obstacles, and the tasks that pick things up and let them go."""
