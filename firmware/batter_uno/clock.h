// Time. Timer1 counts half microseconds for the encoders and the servo, and Timer2 paces the loop.
// millis(), micros() and delay() do not work: their interrupt would blur the encoders' edges.
#pragma once

#include <stdint.h>

namespace clocks {

constexpr uint16_t COUNTS_PER_US = 2;
constexpr uint16_t TICK_US = 200;

void begin();

// Sleeps until the loop's next tick, and returns the microseconds since boot.
uint32_t awaitTick();

// Whether `moment` has come. Right across the clock's wrap, for moments within half an hour.
inline bool reached(uint32_t now, uint32_t moment) { return int32_t(now - moment) >= 0; }

}  // namespace clocks
