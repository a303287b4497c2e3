# One ball that the batter has dropped.

uint32 number  # from 1
BattingPlan plan
bool reported  # whether its outcome is known
ShotOutcome outcome
bool tracked   # whether that outcome is the camera's, which report_hit may replace
