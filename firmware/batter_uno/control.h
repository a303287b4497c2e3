// What the motors and the gate do, whichever format the commands came in.
// Angles are the encoders' own, and currents have the drivers' own signs.
#pragma once

#include <stdint.h>

#include "config.h"
#include "correction.h"

namespace control {

// Why the motors are off. Where there are two in a row, the elbow's follows the shoulder's.
enum Mode : uint8_t {
  ARMED = 0,
  RESTARTED = 1,
  DISARMED = 2,
  EMERGENCY_STOP = 3,
  PAST_TRAVEL = 4,
  OVER_CURRENT = 6,
  ENCODER_SILENT = 8,
};

enum Phase : uint8_t { NONE, DROPPING, SWINGING, ENDED };

struct Range {
  uint16_t lowest, highest;
  bool holds(uint16_t angle) const { return lowest <= angle && angle <= highest; }
};

// The checked format's payloads are these three, byte for byte.

struct Limits {
  Range travel[2];
  Range stops[2];  // for a swing that the computer times
};

struct Drive {
  int16_t milliamps[2];
  uint8_t gate;
  uint8_t shot;
};

struct Swing {
  uint8_t shot;
  uint32_t delayUs;
  int16_t milliamps[2];
  uint16_t stopAngles[2];
  uint8_t flags;  // bit n: joint n's encoder counts up toward its stop angle
  uint16_t timeoutMs;
  bool isCorrected() const { return flags & 4; }
};

void begin();
void arm(const Limits &limits);
void disarm();
void drive(const Drive &drive, uint32_t now);
void load(const Swing &swing);
void load(const correction::Part &part);
void update(uint32_t now);

Mode mode();
bool isBlocked();  // whether the reason for being off still holds, so that arming would fail
Phase phase();
uint8_t lastShot();

#if BEAM
void loadFromBeam(const Swing &swing);  // whose delay counts from the beam
bool sawNoBall();                       // whether that is why the last swing has ENDED
#endif

}  // namespace control
