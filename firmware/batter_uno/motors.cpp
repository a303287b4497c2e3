#include "motors.h"

#include <Arduino.h>

#include "config.h"

namespace {

constexpr uint8_t LEVELS[] = LEVEL_PINS, FORWARD[] = FORWARD_PINS, REVERSE[] = REVERSE_PINS;
constexpr uint8_t CHANNELS[] = CURRENT_CHANNELS;
constexpr uint16_t FULL_SCALE[] = FULL_SCALE_MA;
static_assert(LEVELS[0] + LEVELS[1] == 11 && LEVELS[0] * LEVELS[1] == 30, "levels need pins 5, 6");

constexpr int16_t ZERO_COUNTS = MONITOR_ZERO_MV * 1024L / 5000;
constexpr int32_t MA_PER_256_COUNTS = 256 * 5000000.0 / 1024 / MONITOR_MV_PER_A;

int16_t driven[2];
uint16_t counts[2] = {ZERO_COUNTS, ZERO_COUNTS};
uint8_t converting;

void startConversion() {
  ADMUX = _BV(REFS0) | CHANNELS[converting];
  ADCSRA |= _BV(ADSC);
}

}  // namespace

void motors::begin() {
  for (uint8_t joint = 0; joint < 2; joint++) {
    pinMode(LEVELS[joint], OUTPUT);
    pinMode(FORWARD[joint], OUTPUT);
    pinMode(REVERSE[joint], OUTPUT);
  }
  TCCR0B = _BV(CS01);  // 7.8 kHz, which a small RC filter can smooth
  startConversion();
}

void motors::drive(uint8_t joint, int16_t milliamps) {
  if (milliamps == driven[joint]) return;
  driven[joint] = milliamps;
  // A level of n is high for n + 1 of 256 counts, except that 0 is off.
  const uint32_t share = (labs(milliamps) * 256 + FULL_SCALE[joint] / 2) / FULL_SCALE[joint];
  const uint8_t level = constrain(share, 1, 256) - 1;
  const bool forward = milliamps > 0;
  digitalWrite(forward ? REVERSE[joint] : FORWARD[joint], LOW);  // first, so never both are high
  digitalWrite(forward ? FORWARD[joint] : REVERSE[joint], level > 0);
  analogWrite(LEVELS[joint], level);
}

void motors::sense() {
  if (ADCSRA & _BV(ADSC)) return;
  counts[converting] = ADC;
  converting ^= 1;
  startConversion();
}

uint16_t motors::monitorCounts(uint8_t joint) { return counts[joint]; }

int16_t motors::milliamps(uint8_t joint) {
  const int32_t current = (int16_t(counts[joint]) - ZERO_COUNTS) * MA_PER_256_COUNTS >> 8;
  return constrain(current, -INT16_MAX, INT16_MAX);
}
