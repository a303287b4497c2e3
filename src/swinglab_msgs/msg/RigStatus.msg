# What the batter's rig says of itself, whenever that changes.

uint8 NONE=0
uint8 FALLING=1
uint8 SWINGING=2
uint8 ENDED=3
uint8 NO_BALL=4  # nothing broke the beam in time, so there was no swing

bool armed
string fault       # the cause in words, or empty
bool times_swings  # whether it takes Swing messages
uint8 shot         # of the last swing that started
uint8 phase        # of that swing
bool rehearsal     # whether an emulator stands in for the real rig that was asked for
bool scales_swings # whether it heeds a Swing's power
bool has_beam      # whether it can time a Swing from the beam
bool loads_itself  # whether nobody need come near it between shots, as in a simulation
bool corrects_swings  # whether it heeds a Swing's correction, and gives its currents as efforts
