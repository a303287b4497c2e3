// Two absolute PWM encoders, timed by interrupt.
#pragma once

#include <stdint.h>

namespace encoders {

// How old an angle is on average: a pulse to send it, one for the median, and half until the next.
constexpr uint16_t LAG_US = 2500;

void begin();
void update(uint32_t now);

// 65536 to the turn, from the encoder's own zero.
uint16_t angle(uint8_t joint);

// Whether the encoder has lately given no valid pulse.
bool silent(uint8_t joint);

}  // namespace encoders
