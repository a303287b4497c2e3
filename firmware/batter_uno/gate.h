// The ball-drop servo.
#pragma once

#include <stdint.h>

#include "config.h"

namespace gate {

// The first opening pulse starts this long after `set(true)`, wherever the servo's frame stood.
// A free-running frame would wait as long on average, but scatter the shot by 12 cm either way.
constexpr uint16_t OPENING_US = SERVO_FRAME_US / 2;

// Starts closed.
void begin();
void set(bool open);

}  // namespace gate
