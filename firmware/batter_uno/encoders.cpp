#include "encoders.h"

#include <Arduino.h>
#include <util/atomic.h>

#include "clock.h"
#include "config.h"

namespace {

constexpr uint8_t PINS[] = ENCODER_PINS;
static_assert(PINS[0] + PINS[1] == 5 && PINS[0] * PINS[1] == 6, "the encoders need pins 2 and 3");

struct Edges {
  uint16_t rose, fell;   // Timer1 counts
  uint16_t high, period;  // of the last whole pulse; the period is 0 once that is taken
};

struct Encoder {
  uint16_t earlier[2];
  uint16_t angle;
  uint32_t silentAt;
  bool heard;
};

volatile Edges edgesByInterrupt[2];
Encoder all[2];

inline __attribute__((always_inline)) void stamp(uint8_t pin) {
  const uint16_t now = TCNT1;
  volatile Edges &edges = edgesByInterrupt[pin - 2];
  if (PIND & _BV(pin)) {
    edges.high = edges.fell - edges.rose;
    edges.period = now - edges.rose;
    edges.rose = now;
  } else {
    edges.fell = now;
  }
}

// From the duty cycle, since an encoder's clock may be off by several per cent.
uint16_t decode(uint16_t high, uint16_t period) {
  constexpr uint32_t SLOPE = 65536.0 * ENCODER_PERIOD_CLOCKS / ENCODER_TURN_CLOCKS;
  constexpr uint16_t OFFSET = 65536.0 * ENCODER_ZERO_CLOCKS / ENCODER_TURN_CLOCKS;
  return high * SLOPE / period - OFFSET;
}

uint16_t median(uint16_t a, uint16_t b, uint16_t c) { return max(min(a, b), min(max(a, b), c)); }

void take(Encoder &encoder, uint16_t angle, uint32_t now) {
  if (!encoder.heard) encoder.earlier[0] = encoder.earlier[1] = angle;
  // An edge that waited for another interrupt is up to 2 degrees off, but seldom twice in a row.
  encoder.angle = median(angle, encoder.earlier[0], encoder.earlier[1]);
  encoder.earlier[1] = encoder.earlier[0];
  encoder.earlier[0] = angle;
  encoder.silentAt = now + ENCODER_SILENT_MS * 1000UL;
  encoder.heard = true;
}

}  // namespace

ISR(INT0_vect) { stamp(2); }
ISR(INT1_vect) { stamp(3); }

void encoders::begin() {
  for (uint8_t pin : PINS) pinMode(pin, INPUT_PULLUP);  // a loose wire then gives no edges
  EICRA = _BV(ISC00) | _BV(ISC10);                      // on both edges
  EIMSK = _BV(INT0) | _BV(INT1);
}

void encoders::update(uint32_t now) {
  for (uint8_t joint = 0; joint < 2; joint++) {
    volatile Edges &edges = edgesByInterrupt[PINS[joint] - 2];
    uint16_t high, period;
    ATOMIC_BLOCK(ATOMIC_FORCEON) {
      high = edges.high;
      period = edges.period;
      edges.period = 0;
    }
    if (high < period && period >= ENCODER_MIN_PERIOD_US * clocks::COUNTS_PER_US &&
        period <= ENCODER_MAX_PERIOD_US * clocks::COUNTS_PER_US) {
      take(all[joint], decode(high, period), now);
    } else if (clocks::reached(now, all[joint].silentAt)) {
      all[joint].heard = false;
    }
  }
}

uint16_t encoders::angle(uint8_t joint) { return all[joint].angle; }
bool encoders::silent(uint8_t joint) { return !all[joint].heard; }
