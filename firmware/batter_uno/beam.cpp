#include "config.h"
#if BEAM

#include <Arduino.h>

#include "beam.h"
#include "clock.h"

namespace {

bool broken, changing, quiet;
uint32_t changeBegan, changed;

}  // namespace

void beam::begin() { pinMode(BEAM_PIN, INPUT_PULLUP); }

void beam::update(uint32_t now) {
  const bool differs = (digitalRead(BEAM_PIN) == BEAM_BROKEN_LEVEL) != broken;
  if (differs && !changing) changeBegan = now;
  changing = differs;
  if (changing && clocks::reached(now, changeBegan + BEAM_DEBOUNCE_US)) {
    broken = !broken;
    changed = changeBegan;
    changing = false;
  }
  // Latched, since `reached` holds for only half an hour.
  quiet = !broken && (quiet || clocks::reached(now, changed + BEAM_QUIET_MS * 1000UL));
}

bool beam::isBroken() { return broken; }
uint32_t beam::changedAt() { return changed; }
bool beam::isQuiet() { return quiet; }

#endif
