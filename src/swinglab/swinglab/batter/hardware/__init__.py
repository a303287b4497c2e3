"""A real or emulated rig behind an Arduino Uno: the bridge, commissioning and the emulator."""
