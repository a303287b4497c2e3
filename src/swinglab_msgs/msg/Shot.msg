# One ball that the batter has dropped.

uint32 number  # from 1
BattingPlan plan
bool reported  # whether report_hit has given its outcome
ShotOutcome outcome
