// The batter's Arduino Uno: two encoders, two motor drivers and the ball-drop servo behind a serial
// link. Pins and scales are in config.h, and the rules that keep it safe are in control.cpp.

#include <avr/wdt.h>

#include "beam.h"
#include "clock.h"
#include "config.h"
#include "control.h"
#include "encoders.h"
#include "gate.h"
#include "link.h"
#include "motors.h"

void setup() {
  MCUSR = 0;  // after a watchdog reset, the watchdog stays on until this is cleared
  wdt_enable(WDTO_15MS);
  motors::begin();
  clocks::begin();
  encoders::begin();
  gate::begin();
#if BEAM
  beam::begin();
#endif
  control::begin();
  // Give the encoders their time, so that the first frame has angles and no fault.
  uint32_t now = 0;
  while (now < ENCODER_SILENT_MS * 1000UL) {
    now = clocks::awaitTick();
    encoders::update(now);
    wdt_reset();
  }
  link::begin(now);
}

void loop() {
  const uint32_t now = clocks::awaitTick();
  encoders::update(now);
#if BEAM
  beam::update(now);
#endif
  motors::sense();
  link::receive(now);
  control::update(now);
  link::send(now);
  wdt_reset();
}
