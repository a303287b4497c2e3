// The legacy format: 20 bytes out and 8 in, with no checksum. See docs/batter/formats.md.
#include "config.h"
#if LEGACY_FORMAT

#include <Arduino.h>

#include "clock.h"
#include "control.h"
#include "encoders.h"
#include "link.h"
#include "motors.h"

namespace {

constexpr uint32_t BAUD = 57600;
constexpr uint16_t FRAME_US = 3500;
constexpr uint16_t FULL_SCALE[] = FULL_SCALE_MA;
constexpr uint16_t TRAVEL[2][2] = LEGACY_TRAVEL_DEG, STOPS[2][2] = LEGACY_STOP_DEG;

enum : uint8_t { CLOCKWISE = 1, COUNTER_CLOCKWISE, OFF };
enum : uint8_t { NO_CURRENT = 1, SOME_CURRENT };
enum : uint8_t { OPEN = 1, CLOSED };

struct Telemetry {
  uint8_t header[5];
  uint32_t milliseconds;
  struct {
    uint8_t pad;
    uint16_t degrees, otherJointsCurrent;
  } joints[2];
  uint8_t pad;
};

struct Motor {
  uint8_t direction, pad, level;

  bool isValid() const {
    return direction <= OFF && (pad == SOME_CURRENT || (pad == NO_CURRENT && level == 1));
  }

  int16_t milliamps(uint16_t fullScale) const {
    if (direction == OFF || pad == NO_CURRENT) return 0;
    const int16_t size = uint32_t(level) * fullScale / 255;
    return direction == CLOCKWISE ? size : -size;
  }
};

// What follows the header, which is a command's only zero.
struct Command {
  Motor motors[2];
  uint8_t gate;
};

Command inbox;
uint8_t received = sizeof inbox;
uint32_t nextFrame;
uint32_t milliseconds, countedUs;
bool wasStopped;

control::Range range(const uint16_t *degrees) {
  return {uint16_t(degrees[0] * 65536UL / 360), uint16_t(degrees[1] * 65536UL / 360)};
}

void obey(const Command &command, uint32_t now) {
  const Motor *motors = command.motors;
  if (!motors[0].isValid() || !motors[1].isValid() || command.gate > CLOSED) return;
  const control::Drive drive = {
      {motors[0].milliamps(FULL_SCALE[0]), motors[1].milliamps(FULL_SCALE[1])},
      command.gate == OPEN,
      0};
  // The format cannot arm, so "everything off" does. After an emergency stop only a reset will.
  const bool allOff = !drive.milliamps[0] && !drive.milliamps[1] && !drive.gate;
  if (allOff && !wasStopped && control::mode() != control::ARMED) {
    control::arm({{range(TRAVEL[0]), range(TRAVEL[1])}, {range(STOPS[0]), range(STOPS[1])}});
  }
  control::drive(drive, now);
}

}  // namespace

void link::begin(uint32_t now) {
  Serial.begin(BAUD);
  nextFrame = now;
}

void link::receive(uint32_t now) {
  wasStopped |= control::mode() == control::EMERGENCY_STOP;
  for (uint8_t waiting = Serial.available(); waiting; waiting--) {
    const uint8_t byte = Serial.read();
    if (byte == 0) {
      received = 0;
    } else if (received < sizeof inbox) {
      reinterpret_cast<uint8_t *>(&inbox)[received++] = byte;
      if (received == sizeof inbox) obey(inbox, now);
    }
  }
}

void link::send(uint32_t now) {
  if (!clocks::reached(now, nextFrame)) return;
  nextFrame += FRAME_US;
  for (; now - countedUs >= 1000; countedUs += 1000) milliseconds++;
  Telemetry frame = {{}, milliseconds, {}, 1};
  for (uint8_t joint = 0; joint < 2; joint++) {
    const uint16_t degrees = (encoders::angle(joint) * 360UL + 32768) >> 16;
    frame.joints[joint] = {1, uint16_t(degrees % 360), motors::monitorCounts(1 - joint)};
  }
  if (Serial.availableForWrite() >= int(sizeof frame)) {
    Serial.write(reinterpret_cast<const uint8_t *>(&frame), sizeof frame);
  }
}

#endif
