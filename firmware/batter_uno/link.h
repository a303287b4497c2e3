// The serial link. LEGACY_FORMAT chooses between link_checked.cpp and link_legacy.cpp.
#pragma once

#include <stdint.h>

namespace link {

void begin(uint32_t now);

// Passes the commands that have arrived to `control`.
void receive(uint32_t now);

// Sends a state frame if one is due. Never waits.
void send(uint32_t now);

}  // namespace link
