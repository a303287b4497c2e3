#include "clock.h"

#include <Arduino.h>
#include <avr/sleep.h>

static volatile bool ticked;

ISR(TIMER2_COMPA_vect) { ticked = true; }

void clocks::begin() {
  TIMSK0 = 0;
  TCCR1A = 0;
  TCCR1B = _BV(CS11);  // free running, 16 MHz / 8
  TCCR2A = _BV(WGM21);
  TCCR2B = _BV(CS22);  // restarts at OCR2A, 16 MHz / 64
  OCR2A = TICK_US / 4 - 1;
  TIMSK2 = _BV(OCIE2A);
  set_sleep_mode(SLEEP_MODE_IDLE);
  sleep_enable();
}

uint32_t clocks::awaitTick() {
  static uint32_t now;
  static uint16_t counted;
  cli();
  while (!ticked) {
    sei();  // takes effect after the next instruction, so no tick slips in before the sleep
    sleep_cpu();
    cli();
  }
  ticked = false;
  const uint16_t count = TCNT1;
  sei();
  // Timer1 wraps every 32 ms, and the watchdog sees to it that we come here sooner.
  const uint16_t elapsed = uint16_t(count - counted) / COUNTS_PER_US;
  counted += elapsed * COUNTS_PER_US;
  return now += elapsed;
}
