"""The thesis's hand controller: three potentiometers that stand for the platforms and the rotor."""
