#include "gate.h"

#include <Arduino.h>
#include <util/atomic.h>

#include "clock.h"

namespace {

constexpr uint16_t pulseCounts(uint32_t degrees) {
  return (SERVO_MIN_US + (SERVO_MAX_US - SERVO_MIN_US) * degrees / 180) * clocks::COUNTS_PER_US;
}

static_assert(SERVO_FRAME_US * 1UL * clocks::COUNTS_PER_US <= UINT16_MAX, "frame is too long");

volatile bool isOpen, isHigh;
volatile uint16_t nextRise;

}  // namespace

ISR(TIMER1_COMPA_vect) {
  isHigh = !isHigh;
  if (isHigh) {
    nextRise = OCR1A + SERVO_FRAME_US * clocks::COUNTS_PER_US;
    OCR1A += isOpen ? pulseCounts(GATE_OPEN_DEG) : pulseCounts(GATE_CLOSED_DEG);
  } else {
    OCR1A = nextRise;
  }
  digitalWrite(GATE_PIN, isHigh);
}

void gate::begin() {
  pinMode(GATE_PIN, OUTPUT);
  OCR1A = OPENING_US * clocks::COUNTS_PER_US;
  TIFR1 = _BV(OCF1A);
  TIMSK1 = _BV(OCIE1A);
}

void gate::set(bool open) {
  if (open == isOpen) return;
  ATOMIC_BLOCK(ATOMIC_FORCEON) {
    isOpen = open;
    if (open) nextRise = TCNT1 + OPENING_US * clocks::COUNTS_PER_US;
    if (open && !isHigh) {
      OCR1A = nextRise;
      TIFR1 = _BV(OCF1A);
    }
  }
}
