// Two current-mode motor drivers: two direction pins, a level and a current monitor each.
#pragma once

#include <stdint.h>

namespace motors {

// Starts with both motors off.
void begin();

// Positive is the forward pin. More than the driver's full scale is clamped.
void drive(uint8_t joint, int16_t milliamps);

// Collects one conversion and starts the next, so it never waits.
void sense();

uint16_t monitorCounts(uint8_t joint);
int16_t milliamps(uint8_t joint);

}  // namespace motors
