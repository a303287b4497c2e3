// Everything that depends on your rig. Pairs are {shoulder, elbow}.
// The emulator is wired from this file too, so keep it plain C.
#pragma once

// 0: the checked format. 1: the legacy format (`make FORMAT=legacy`, or edit this line).
#ifndef LEGACY_FORMAT
#define LEGACY_FORMAT 0
#endif

// 1: there is a break-beam under the gate (`make BEAM=1`, or edit this line). It needs the checked
// format.
#ifndef BEAM
#define BEAM 0
#endif

// 0: the encoders are AS5048s. 1: they are AS5600s, set up as docs/batter/hardware.md says.
#define ENCODER_AS5600 0

// Pins. The encoders need the interrupt pins 2 and 3, and the levels Timer0's pins 5 and 6.
// Keep drivers off pin 13, which the bootloader blinks.
#define ENCODER_PINS {2, 3}
#define LEVEL_PINS {5, 6}
#define FORWARD_PINS {4, 8}
#define REVERSE_PINS {7, 12}
#define CURRENT_CHANNELS {0, 1}  // A0 and A1
#define GATE_PIN 9
#define EMERGENCY_STOP_PIN 10  // held to ground by a normally closed contact
#define BEAM_PIN 11            // pulled up, for a receiver with an open collector

// The ball-drop servo: its two angles, and its pulses at 0 and 180 degrees.
#define GATE_OPEN_DEG 90
#define GATE_CLOSED_DEG 0
#define SERVO_MIN_US 544
#define SERVO_MAX_US 2400
#define SERVO_FRAME_US 20000

// The beam's pin while something is in it: 0 for low, 1 for high.
#define BEAM_BROKEN_LEVEL 0
// A shorter change is flicker. The planner counts on no more than this.
#define BEAM_DEBOUNCE_US 2000
// There is no swing unless the beam was clear for QUIET before the gate opens, is broken within
// TIMEOUT of the opening pulse, and is clear again within LONGEST.
#define BEAM_QUIET_MS 100
#define BEAM_TIMEOUT_MS 750
#define BEAM_LONGEST_MS 100

// An encoder's pulse, counted in its own clock: the period, the high time at angle zero, and the
// high time that a full turn adds.
#if ENCODER_AS5600
#define ENCODER_PERIOD_CLOCKS 4351
#define ENCODER_ZERO_CLOCKS 128
#else
#define ENCODER_PERIOD_CLOCKS 4119
#define ENCODER_ZERO_CLOCKS 16
#endif
#define ENCODER_TURN_CLOCKS 4096
#define ENCODER_MIN_PERIOD_US 850
#define ENCODER_MAX_PERIOD_US 1250

// The current that a driver gives at a level of 5 V, and what its current monitor puts out.
#define FULL_SCALE_MA {4000, 5000}
#define MONITOR_ZERO_MV 2500
#define MONITOR_MV_PER_A 250

// When the firmware switches the motors off.
#define OVER_CURRENT_MA {5000, 6250}
#define OVER_CURRENT_MS 5
#define ENCODER_SILENT_MS 10
#define COMMAND_TIMEOUT_MS 100

// The legacy format cannot carry limits, so its build takes them from here, in the encoders' own
// degrees. `swinglab batter commission` prints these lines for your rig.
#define LEGACY_TRAVEL_DEG {{110, 305}, {110, 305}}
#define LEGACY_STOP_DEG {{135, 225}, {120, 240}}
