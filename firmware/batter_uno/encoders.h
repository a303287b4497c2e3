// Two absolute PWM encoders, timed by interrupt.
#pragma once

#include <stdint.h>

namespace encoders {

void begin();
void update(uint32_t now);

// 65536 to the turn, from the encoder's own zero.
uint16_t angle(uint8_t joint);

// Whether the encoder has lately given no valid pulse.
bool silent(uint8_t joint);

}  // namespace encoders
