// The optional break-beam under the gate. Only a build with BEAM has it.
#pragma once

#include <stdint.h>

namespace beam {

void begin();
void update(uint32_t now);

// A change counts once it has lasted for BEAM_DEBOUNCE_US.
bool isBroken();

// When the last change that counted began.
uint32_t changedAt();

// Whether it has been clear for BEAM_QUIET_MS, so that the next thing in it can be the ball.
bool isQuiet();

}  // namespace beam
