from .tail import reach_observation as reach_observation, servo_targets as servo_targets
