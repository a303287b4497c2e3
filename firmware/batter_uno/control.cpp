#include "control.h"

#include <Arduino.h>

#include "beam.h"
#include "clock.h"
#include "config.h"
#include "encoders.h"
#include "gate.h"
#include "motors.h"

namespace control {
namespace {

constexpr int16_t MOST_MILLIAMPS[] = OVER_CURRENT_MA;
constexpr uint8_t OVER_CURRENT_TICKS = OVER_CURRENT_MS * 1000UL / clocks::TICK_US;
static_assert(OVER_CURRENT_MS * 1000UL / clocks::TICK_US < UINT8_MAX, "OVER_CURRENT_MS is too long");

Mode presentMode = RESTARTED;
Limits limits;
Drive wanted;
uint32_t wantedUntil;
Swing loaded, started;
Phase swingPhase;
uint32_t phaseEnds;
uint8_t overCurrentTicks[2];
bool wasWithinStops[2], passedStop;

// A reason to be off that holds whatever is commanded, or ARMED if there is none.
Mode hazard() {
  if (digitalRead(EMERGENCY_STOP_PIN) == HIGH) return EMERGENCY_STOP;
  for (uint8_t joint = 0; joint < 2; joint++) {
    if (encoders::silent(joint)) return Mode(ENCODER_SILENT + joint);
    if (overCurrentTicks[joint] > OVER_CURRENT_TICKS) return Mode(OVER_CURRENT + joint);
  }
  return ARMED;
}

void watchCurrents() {
  for (uint8_t joint = 0; joint < 2; joint++) {
    const int16_t current = motors::milliamps(joint);
    uint8_t &ticks = overCurrentTicks[joint];
    ticks = abs(current) > MOST_MILLIAMPS[joint] ? min(ticks, OVER_CURRENT_TICKS) + 1 : 0;
  }
}

bool swingIsPastStop() {
  for (uint8_t joint = 0; joint < 2; joint++) {
    const uint16_t angle = encoders::angle(joint), stop = started.stopAngles[joint];
    if (bitRead(started.flags, joint) ? angle >= stop : angle <= stop) return true;
  }
  return false;
}

#if BEAM
// Where the ball of a swing that is timed from the beam is. UNWATCHED is past it, or any other swing.
enum Ball : uint8_t { UNWATCHED, AWAITED, PASSING, MISSING };

bool loadedFromBeam;
Ball ball;
uint32_t pulseStarts;

void expectBall(uint32_t now) {
  ball = !loadedFromBeam ? UNWATCHED : beam::isQuiet() ? AWAITED : MISSING;
  pulseStarts = now + gate::OPENING_US;
}

// Sets when the swing starts, or ends it if what breaks the beam cannot be the ball.
void watchBall(uint32_t now) {
  if (swingPhase == ENDED) return;
  const uint32_t edge = beam::changedAt();
  if (ball == AWAITED && beam::isBroken()) {
    ball = clocks::reached(edge, pulseStarts) ? PASSING : MISSING;
    phaseEnds = edge + started.delayUs;
  } else if (ball == AWAITED) {
    if (clocks::reached(now, pulseStarts + BEAM_TIMEOUT_MS * 1000UL)) ball = MISSING;
    phaseEnds = now + 1;  // not yet
  } else if (ball == PASSING && !beam::isBroken()) {
    ball = UNWATCHED;
  } else if (ball == PASSING && clocks::reached(now, edge + BEAM_LONGEST_MS * 1000UL)) {
    ball = MISSING;
  }
  if (ball == MISSING) swingPhase = ENDED;
}
#endif

// Moves a swing that the rig times through its phases, and says whether the drive lets it run.
bool advanceSwing(uint32_t now) {
  const bool named = wanted.gate && wanted.shot != 0;
  const bool isReady = !loaded.isCorrected() || correction::isComplete(loaded.shot);
  if (named && wanted.shot == loaded.shot && loaded.shot != started.shot && isReady) {
    started = loaded;
    swingPhase = DROPPING;
    phaseEnds = now + gate::OPENING_US + started.delayUs;
#if BEAM
    expectBall(now);
#endif
  }
#if BEAM
  watchBall(now);
#endif
  const bool runs = named && wanted.shot == started.shot;
  if (swingPhase == DROPPING && clocks::reached(now, phaseEnds)) {
    swingPhase = SWINGING;
    phaseEnds = now + started.timeoutMs * 1000UL;
    correction::begin(now);
  }
  const bool over = swingPhase == SWINGING && (swingIsPastStop() || clocks::reached(now, phaseEnds));
  if (over || (!runs && swingPhase != NONE)) swingPhase = ENDED;
  return runs;
}

const int16_t *swingMilliamps(uint32_t now) {
  static int16_t both[2];
  if (started.isCorrected()) correction::update(now);
  for (uint8_t joint = 0; joint < 2; joint++) {
    both[joint] = correction::corrected(joint, started.milliamps[joint]);
  }
  return both;
}

// The computer's swing is over once a joint leaves its stop angles, until the gate closes.
bool computerSwingIsOver() {
  const bool swinging = wanted.gate && wanted.shot == 0;
  passedStop &= swinging;
  for (uint8_t joint = 0; joint < 2; joint++) {
    const bool within = limits.stops[joint].holds(encoders::angle(joint));
    passedStop |= swinging && wasWithinStops[joint] && !within;
    wasWithinStops[joint] = within;
  }
  return passedStop;
}

// An arm may coast past its travel, but is never driven there.
void watchTravel(const int16_t *milliamps) {
  if (milliamps[0] == 0 && milliamps[1] == 0) return;
  for (uint8_t joint = 0; joint < 2; joint++) {
    if (!limits.travel[joint].holds(encoders::angle(joint))) presentMode = Mode(PAST_TRAVEL + joint);
  }
}

}  // namespace

void begin() { pinMode(EMERGENCY_STOP_PIN, INPUT_PULLUP); }

void arm(const Limits &newLimits) {
  if (presentMode == ARMED || hazard() != ARMED) return;
  limits = newLimits;
  presentMode = ARMED;
}

void disarm() {
  if (presentMode == ARMED) presentMode = DISARMED;
}

void drive(const Drive &drive, uint32_t now) {
  if (presentMode != ARMED) return;
  wanted = drive;
  correction::keepOnly(drive.shot);
  wantedUntil = now + COMMAND_TIMEOUT_MS * 1000UL;
}

void load(const Swing &swing) {
  if (presentMode == ARMED) loaded = swing;
#if BEAM
  loadedFromBeam = false;
#endif
}

void load(const correction::Part &part) {
  const bool isRunning = swingPhase == DROPPING || swingPhase == SWINGING;
  if (presentMode == ARMED && !isRunning) correction::load(part);
}

#if BEAM
void loadFromBeam(const Swing &swing) {
  load(swing);
  loadedFromBeam = true;
}

bool sawNoBall() { return ball == MISSING; }
#endif

void update(uint32_t now) {
  static const int16_t OFF[2] = {0, 0};
  watchCurrents();
  const Mode danger = hazard();
  if (danger != ARMED) presentMode = danger;
  if (presentMode != ARMED) correction::keepOnly(loaded.shot = 0);
  if (presentMode != ARMED || clocks::reached(now, wantedUntil)) wanted = Drive();

  const bool rigSwings = advanceSwing(now);
  const int16_t *milliamps = computerSwingIsOver() ? OFF : wanted.milliamps;
  if (rigSwings && swingPhase != DROPPING) milliamps = swingPhase == ENDED ? OFF : swingMilliamps(now);
  watchTravel(milliamps);

  const bool armed = presentMode == ARMED;
  gate::set(armed && (wanted.shot == 0 ? wanted.gate : rigSwings && swingPhase != ENDED));
  for (uint8_t joint = 0; joint < 2; joint++) motors::drive(joint, armed ? milliamps[joint] : 0);
}

Mode mode() { return presentMode; }
bool isBlocked() { return hazard() != ARMED; }
Phase phase() { return swingPhase; }
uint8_t lastShot() { return started.shot; }

}  // namespace control
