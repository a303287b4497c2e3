# What the batter's rig says of itself, whenever that changes.

uint8 NONE=0
uint8 FALLING=1
uint8 SWINGING=2
uint8 ENDED=3

bool armed
string fault       # the cause in words, or empty
bool times_swings  # whether it takes Swing messages
uint8 shot         # of the last swing that started
uint8 phase        # of that swing
