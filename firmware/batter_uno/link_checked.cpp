// The checked format: COBS(body + CRC-16/CCITT-FALSE) + 0. See docs/batter/formats.md.
#include "config.h"
#if !LEGACY_FORMAT

#include <Arduino.h>
#include <util/crc16.h>

#include "beam.h"
#include "clock.h"
#include "control.h"
#include "encoders.h"
#include "link.h"
#include "motors.h"

namespace {

constexpr uint32_t BAUD = 115200;
constexpr uint16_t FRAME_US = 2000;
constexpr uint8_t MOST_FRAMES_LATE = 25;
constexpr uint8_t MARK = 0x80;  // keeps a byte from passing for a COBS distance
constexpr int16_t CURRENT_RANGE = 0x3FFF;
constexpr uint16_t CURRENT_OFFSET = 0xC000;
constexpr uint8_t CRC_BYTES = 2;
constexpr uint16_t FULL_SCALE[] = FULL_SCALE_MA;
static_assert(FULL_SCALE[0] <= INT16_MAX && FULL_SCALE[1] <= INT16_MAX, "FULL_SCALE_MA is too large");

// The high four bits are the version. A state's tells the computer which commands are known.
enum Kind : uint8_t {
  DRIVE = 0x12,
  SWING,
  ARM,
  DISARM,
  BEAM_SWING,
  CORRECTION = 0x20,
  STATE,
  SCALE_STATE = 0x27,
  BEAM_STATE,
  BEAM_SCALE_STATE = 0x2C,
};

struct State {
  Kind kind;
  uint8_t sequence;
  uint32_t microseconds;
  uint8_t status, shot;
  uint16_t angles[2], currents[2];
};

struct Command {
  Kind kind;
  uint8_t answers;  // the sequence number of the state that this answers
  union {
    control::Drive drive;
    control::Swing swing;
    control::Limits limits;
    correction::Part part;
  };
};

uint8_t sequence;
uint32_t nextFrame;
uint8_t inbox[1 + sizeof(Command) + CRC_BYTES];
uint8_t received;  // stops one past the inbox's size

uint16_t crc(const uint8_t *bytes, uint8_t count) {
  uint16_t sum = 0xFFFF;
  while (count--) sum = _crc_xmodem_update(sum, *bytes++);
  return sum;
}

// COBS in place, for short frames: each zero, and frame[0], holds the distance to the next zero.
void stuff(uint8_t *frame, uint8_t size) {
  for (uint8_t next = size, i = size; i--;) {
    if (i == 0 || frame[i] == 0) {
      frame[i] = next - i;
      next = i;
    }
  }
}

bool unstuff(uint8_t *frame, uint8_t size) {
  uint16_t i = 0;
  while (i < size) {
    const uint8_t distance = frame[i];
    frame[i] = 0;
    i += distance;
  }
  return i == size;
}

void obey(const Command &command, uint8_t payload, uint32_t now) {
  if (command.kind == DISARM && payload == 0) control::disarm();
  if (uint8_t(sequence - command.answers) % MARK > MOST_FRAMES_LATE) return;
  if (command.kind == DRIVE && payload == sizeof command.drive) control::drive(command.drive, now);
  if (command.kind == SWING && payload == sizeof command.swing) control::load(command.swing);
  if (command.kind == ARM && payload == sizeof command.limits) control::arm(command.limits);
  if (command.kind == CORRECTION && payload == sizeof command.part) control::load(command.part);
#if BEAM
  if (command.kind == BEAM_SWING && payload == sizeof command.swing) {
    control::loadFromBeam(command.swing);
  }
#endif
}

void takeFrame(uint32_t now) {
  constexpr uint8_t SHORTEST = 1 + offsetof(Command, drive) + CRC_BYTES;
  if (received < SHORTEST || received > sizeof inbox || !unstuff(inbox, received)) return;
  if (crc(inbox + 1, received - 1) != 0) return;  // a body followed by its CRC sums to zero
  Command command;
  memcpy(&command, inbox + 1, sizeof command);
  obey(command, received - SHORTEST, now);
}

}  // namespace

void link::begin(uint32_t now) {
  Serial.begin(BAUD);
  nextFrame = now;
}

void link::receive(uint32_t now) {
  for (uint8_t waiting = Serial.available(); waiting; waiting--) {
    const uint8_t byte = Serial.read();
    if (byte == 0) {
      takeFrame(now);
      received = 0;
    } else if (received <= sizeof inbox) {
      if (received < sizeof inbox) inbox[received] = byte;
      received++;
    }
  }
}

void link::send(uint32_t now) {
  if (!clocks::reached(now, nextFrame)) return;
  nextFrame += FRAME_US;
  uint8_t frame[1 + sizeof(State) + CRC_BYTES + 1] = {};
  // While the motors are off, every second state has the full scale in place of the currents.
  const bool givesScale = ++sequence % 2 && control::mode() != control::ARMED;
  State state = {givesScale ? SCALE_STATE : STATE, uint8_t(sequence | MARK), now};
#if BEAM
  const uint8_t beamBits = control::sawNoBall() << 1 | beam::isBroken();
  state.kind = Kind((givesScale ? BEAM_SCALE_STATE : BEAM_STATE) | beamBits);
#endif
  state.status = MARK | control::isBlocked() << 6 | control::phase() << 4 | control::mode();
  state.shot = MARK | control::lastShot();
  for (uint8_t joint = 0; joint < 2; joint++) {
    const int16_t current = motors::milliamps(joint);
    state.angles[joint] = encoders::angle(joint);
    state.currents[joint] = CURRENT_OFFSET + constrain(current, -CURRENT_RANGE, CURRENT_RANGE);
    if (givesScale) state.currents[joint] = MARK << 8 | FULL_SCALE[joint];
  }
  memcpy(frame + 1, &state, sizeof state);
  const uint16_t sum = crc(frame + 1, sizeof state);
  frame[1 + sizeof state] = highByte(sum);
  frame[2 + sizeof state] = lowByte(sum);
  stuff(frame, sizeof frame - 1);
  if (Serial.availableForWrite() >= int(sizeof frame)) Serial.write(frame, sizeof frame);
}

#endif
