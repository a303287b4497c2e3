// Feedback that keeps a swing on its path. It only proposes a change of each current, within the
// swing's room: every rule about when the motors are off stays in `control`.
#pragma once

#include <stdint.h>

namespace correction {

constexpr uint8_t PART_BYTES = 16;

// A piece of the plan for a shot's correction, as the checked format carries it.
struct Part {
  uint8_t shot, index;
  uint8_t bytes[PART_BYTES];
};

void load(const Part &part);
void keepOnly(uint8_t shot);  // forgets the parts of any other
bool isComplete(uint8_t shot);

void begin(uint32_t now);
void update(uint32_t now);

// The swing's current as it is corrected, which is never reversed or more than doubled.
int16_t corrected(uint8_t motor, int16_t milliamps);

}  // namespace correction
