"""Emulated Dynamixel servos on a Protocol 2.0 bus, after ROBOTIS's e-manual."""
