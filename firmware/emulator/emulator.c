// An Arduino Uno in simavr, with the batter's encoders, drivers, servo, emergency stop and beam on
// its pins. It is stepped from outside: each Request on standard input gets a Reply on standard
// output.
//
// simavr is under the GPL, so this program is built where it is used and never shipped as a binary.

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <avr_adc.h>
#include <avr_extint.h>
#include <avr_ioport.h>
#include <avr_uart.h>
#include <sim_avr.h>
#include <sim_elf.h>

#include "config.h"

enum { JOINTS = 2, CYCLES_PER_US = 16, SAMPLE_US = 50, SUPPLY_MV = 5000, MAX_BYTES = 255 };
enum { EMERGENCY_STOP = 1, HOLD_IN_RESET = 2, HANG = 4, FIRST_ENCODER_SILENT = 8 };
enum { BEAM_BLOCKED = 32, BEAM_UNPLUGGED = 64 };
enum { PINB = 0x23, PINC = 0x26, PIND = 0x29, TCCR0A = 0x44, OCR0A = 0x47, OCR0B = 0x48 };
enum { UCSR0A = 0xC0, UBRR0L = 0xC4, UBRR0H = 0xC5, U2X0 = 1 };

typedef struct __attribute__((packed)) {
  uint16_t microseconds;  // a multiple of SAMPLE_US
  uint8_t flags;
  uint16_t angles[JOINTS];  // 65536 to the turn
  float currents[JOINTS];   // A, as the monitors sense them
  uint8_t count;            // of the serial bytes that follow
} Request;

typedef struct __attribute__((packed)) {
  float currents[JOINTS];  // A, as the pins ask of the drivers, averaged over the step
  uint8_t driven;          // whether any motor pin was high during the step
  int8_t gate;             // what a servo pulse that ended in the step asked: 1 open, 0 closed
  int16_t gate_microseconds;  // when it began, from the step's start; gate is -1 if none ended
  uint32_t baud;
  uint8_t count;
} Reply;

static const int encoder_pins[] = ENCODER_PINS, level_pins[] = LEVEL_PINS;
static const int forward_pins[] = FORWARD_PINS, reverse_pins[] = REVERSE_PINS;
static const int current_channels[] = CURRENT_CHANNELS, full_scale_ma[] = FULL_SCALE_MA;
// Real encoders run on an RC clock. Make one slow and one fast, so that only the duty cycle is true.
static const double encoder_period_us[] = {1040, 960};

static avr_t *avr;
static avr_uart_t *uart;
static Request request;
static Reply reply;
static uint8_t sent[MAX_BYTES];
static avr_cycle_count_t step_start;
static bool was_reset = true;

// Pins, by their Arduino numbers. A port's DDR and PORT registers follow its PIN register.

static char port_name(int pin) { return pin < 8 ? 'D' : pin < 14 ? 'B' : 'C'; }
static int port_bit(int pin) { return pin < 8 ? pin : pin < 14 ? pin - 8 : pin - 14; }
static uint8_t *registers(int pin) { return &avr->data[pin < 8 ? PIND : pin < 14 ? PINB : PINC]; }
static bool is_output(int pin) { return registers(pin)[1] >> port_bit(pin) & 1; }
static bool is_set(int pin) { return registers(pin)[2] >> port_bit(pin) & 1; }
static bool is_high(int pin) { return is_output(pin) && is_set(pin); }

static avr_irq_t *pin_irq(int pin) {
  return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port_name(pin)), port_bit(pin));
}

// Unless told that something outside holds a pin, simavr pulls it up at each write to its port.
static void set_input(int pin, bool high) {
  static avr_ioport_external_t held[3];
  avr_ioport_external_t *port = &held[port_name(pin) - 'B'];
  int mask = 1 << port_bit(pin), level = high ? mask : 0;
  port->mask |= mask;
  port->value = (port->value & ~mask) | level;
  avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(port_name(pin)), port);
  *registers(pin) = (*registers(pin) & ~mask) | level;  // a reset clears this, but not the IRQ
  avr_raise_irq(pin_irq(pin), high);
}

// From the registers, since simavr's PWM pin glitches whenever the level changes.
static float duty(int pin) {
  bool modulated = avr->data[TCCR0A] & (pin == 6 ? 0x80 : 0x20);
  if (!modulated || !is_output(pin)) return is_high(pin);
  return (avr->data[pin == 6 ? OCR0A : OCR0B] + 1) / 256.0f;
}

// What is wired to the pins.

static avr_cycle_count_t encoder_falls(avr_t *core, avr_cycle_count_t when, void *joint) {
  set_input(encoder_pins[(intptr_t)joint], false);
  return 0;
}

static avr_cycle_count_t encoder_rises(avr_t *core, avr_cycle_count_t when, void *joint) {
  intptr_t j = (intptr_t)joint;
  double period = encoder_period_us[j] * CYCLES_PER_US;
  double clocks = ENCODER_ZERO_CLOCKS + request.angles[j] / 65536.0 * ENCODER_TURN_CLOCKS;
  if (!(request.flags & FIRST_ENCODER_SILENT << j)) {
    set_input(encoder_pins[j], true);
    avr_cycle_timer_register(core, period * clocks / ENCODER_PERIOD_CLOCKS, encoder_falls, joint);
  }
  return when + period;
}

static void servo_edge(avr_irq_t *irq, uint32_t high, void *unused) {
  static avr_cycle_count_t rose;
  if (!high && rose) {
    double width = (double)(avr->cycle - rose) / CYCLES_PER_US;
    double degrees = 180 * (width - SERVO_MIN_US) / (SERVO_MAX_US - SERVO_MIN_US);
    if (width < 1.1 * SERVO_MAX_US) {
      reply.gate = abs((int)degrees - GATE_OPEN_DEG) < abs((int)degrees - GATE_CLOSED_DEG);
      reply.gate_microseconds = (int64_t)(rose - step_start) / CYCLES_PER_US;
    }
  }
  rose = high ? avr->cycle : 0;
}

static void byte_sent(avr_irq_t *irq, uint32_t byte, void *unused) {
  if (reply.count < MAX_BYTES) sent[reply.count++] = byte;
}

static void apply_inputs(void) {
  set_input(EMERGENCY_STOP_PIN, request.flags & EMERGENCY_STOP);
#ifdef BEAM_PIN  // an open collector, so only the pin's own pull-up makes it high
  bool sinks = !(request.flags & BEAM_BLOCKED) == BEAM_BROKEN_LEVEL;
  set_input(BEAM_PIN, is_set(BEAM_PIN) && (!sinks || request.flags & BEAM_UNPLUGGED));
#endif
  for (int j = 0; j < JOINTS; j++) {
    float millivolts = MONITOR_ZERO_MV + request.currents[j] * MONITOR_MV_PER_A;
    avr_irq_t *input = avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, current_channels[j]);
    avr_raise_irq(input, millivolts < 0 ? 0 : millivolts > SUPPLY_MV ? SUPPLY_MV : millivolts);
  }
}

static void sample_outputs(float weight) {
  for (int j = 0; j < JOINTS; j++) {
    int forward = is_high(forward_pins[j]), reverse = is_high(reverse_pins[j]);
    float level = duty(level_pins[j]);
    reply.currents[j] += weight * (forward - reverse) * level * full_scale_ma[j] / 1000;
    reply.driven |= forward || reverse || level > 0;
  }
}

// The chip.

static void note_reset(avr_io_t *io) { was_reset = true; }
static void never_sleep(avr_t *core, avr_cycle_count_t cycles) {}

// A reset, the watchdog's included, clears simavr's timers and restores its defaults.
static void rewire(void) {
  was_reset = false;
  uart->flags = 0;  // no echo on the console, and no pauses
  for (intptr_t j = 0; j < JOINTS; j++) {
    avr_extint_set_strict_lvl_trig(avr, j, 0);
    avr_cycle_timer_register(avr, 1 + j * 5000, encoder_rises, (void *)j);
  }
  apply_inputs();
}

// simavr charges a parity bit that 8N1 does not have.
static void pace_uart(void) {
  int divider = (avr->data[UBRR0H] << 8 | avr->data[UBRR0L]) + 1;
  int cycles_per_bit = divider * (avr->data[UCSR0A] >> U2X0 & 1 ? 8 : 16);
  uart->cycles_per_byte = 10 * cycles_per_bit;
  reply.baud = avr->frequency / cycles_per_bit;
}

// Send the main loop to a jump to itself. Interrupts go on, as in a real hang.
static void hang(void) {
  while (!avr->sreg[S_I] || avr->state != cpu_Running) avr_run(avr);
  avr->pc = avr->flashend - 1;
  memcpy(&avr->flash[avr->pc], "\xff\xcf", 2);
}

static void run_until(avr_cycle_count_t cycle) {
  if (request.flags & HOLD_IN_RESET) {
    avr->cycle = cycle;
    avr_reset(avr);
  }
  while (avr->cycle < cycle) {
    if (was_reset) rewire();
    if (avr_run(avr) >= cpu_Done) {
      fprintf(stderr, "the firmware crashed at address 0x%x\n", avr->pc);
      exit(1);
    }
  }
}

static void step(const uint8_t *received) {
  reply = (Reply){.gate = -1};
  apply_inputs();
  if (request.flags & HANG) hang();
  avr_irq_t *input = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT);
  for (int i = 0; i < request.count; i++) avr_raise_irq(input, received[i]);
  for (int us = SAMPLE_US; us <= request.microseconds; us += SAMPLE_US) {
    run_until(step_start + us * CYCLES_PER_US);
    pace_uart();
    sample_outputs((float)SAMPLE_US / request.microseconds);
  }
  step_start += request.microseconds * CYCLES_PER_US;
}

static void power_up(elf_firmware_t *firmware) {
  static avr_io_t reset_watch = {.kind = "rig", .reset = note_reset};
  avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, firmware);
  avr->frequency = CYCLES_PER_US * 1000000;
  avr->vcc = avr->avcc = avr->aref = SUPPLY_MV;
  avr->sleep = never_sleep;
  avr_register_io(avr, &reset_watch);
  for (avr_io_t *io = avr->io_port; io; io = io->next) {
    if (strcmp(io->kind, "uart") == 0) uart = (avr_uart_t *)io;
  }
  avr_irq_t *output = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT);
  avr_irq_register_notify(output, byte_sent, NULL);
  avr_irq_register_notify(pin_irq(GATE_PIN), servo_edge, NULL);
}

int main(int argc, char **argv) {
  static elf_firmware_t firmware;
  uint8_t received[MAX_BYTES];
  FILE *replies = fdopen(dup(STDOUT_FILENO), "wb");
  if (!freopen("/dev/null", "w", stdout)) return 1;  // simavr chats there
  if (argc != 2 || elf_read_firmware(argv[1], &firmware) != 0) {
    fprintf(stderr, "usage: emulator FIRMWARE.elf\n");
    return 2;
  }
  power_up(&firmware);
  while (fread(&request, sizeof request, 1, stdin) == 1 &&
         fread(received, 1, request.count, stdin) == request.count) {
    step(received);
    fwrite(&reply, sizeof reply, 1, replies);
    fwrite(sent, 1, reply.count, replies);
    fflush(replies);
  }
  return 0;
}
