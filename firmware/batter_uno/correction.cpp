// The law is that of `correct` in swinglab/batter/model/swinging.py. The unit of time is the period.
#include "correction.h"

#include <Arduino.h>

#include "clock.h"
#include "encoders.h"

namespace correction {
namespace {

constexpr uint16_t PERIOD_US = 4000;
// A mean is half a period old, and its angles were already late.
constexpr float AGE = 0.5 + float(encoders::LAG_US) / PERIOD_US;

struct Plan {
  float duration, quiet;
  int16_t roomMilliamps[2];
  float path[2][6];     // counts
  float inertia[2][2];  // mA for a count in a period squared
  float gains[5];
};

struct Estimate {
  float lead, rate, surplus, extra;
};

constexpr uint8_t PARTS = sizeof(Plan) / PART_BYTES, ALL_PARTS = (1 << PARTS) - 1;
static_assert(sizeof(Plan) == PARTS * PART_BYTES, "the plan must fill its parts");

// A period's work takes four ticks' time, so it is done in stages, between which the guards run.
enum Stage : uint8_t { MEANS, FIRST_ERROR, SECOND_ERROR, FIRST_MOTOR, SECOND_MOTOR, WAITING };

Plan plan;
uint8_t planShot, partsHeard;
Stage stage;
uint32_t periodEnds, sums[2];
uint8_t ticks;
uint16_t periods;
float share, errors[2];
Estimate estimates[2];
int16_t extraMilliamps[2];

void takeMeans() {
  const float weight = 1.0 / ticks;
  for (uint8_t joint = 0; joint < 2; joint++) {
    errors[joint] = sums[joint] * weight;
    sums[joint] = 0;
  }
  ticks = 0;
  share = (++periods - AGE) / plan.duration;
}

float onPath(uint8_t joint) {
  float angle = 0;
  for (const float term : plan.path[joint]) angle = angle * share + term;
  return angle;
}

void correct(uint8_t motor) {
  Estimate &e = estimates[motor];
  const float *const gains = plan.gains, push = e.extra + e.surplus;
  e.lead += e.rate + push * 0.5;
  e.rate += push;
  const float seen = plan.inertia[motor][0] * errors[0] + plan.inertia[motor][1] * errors[1];
  const float surprise = seen - e.lead;
  e.lead += gains[0] * surprise;
  e.rate += gains[1] * surprise;
  e.surplus += gains[2] * surprise;
  const bool acts = plan.quiet <= periods && periods < plan.duration;
  const float room = acts ? max(plan.roomMilliamps[motor], 0) : 0;
  const float wanted = -e.surplus - gains[3] * e.lead - gains[4] * e.rate;
  e.extra = isnan(wanted) ? 0 : constrain(wanted, -room, room);
  extraMilliamps[motor] = e.extra;
}

}  // namespace

void load(const Part &part) {
  if (part.index >= PARTS) return;
  keepOnly(part.shot);
  memcpy(reinterpret_cast<uint8_t *>(&plan) + part.index * PART_BYTES, part.bytes, PART_BYTES);
  bitSet(partsHeard, part.index);
}

void keepOnly(uint8_t shot) {
  if (shot != planShot) partsHeard = 0;
  planShot = shot;
}

bool isComplete(uint8_t shot) { return shot == planShot && partsHeard == ALL_PARTS; }

void begin(uint32_t now) {
  stage = WAITING;
  periodEnds = now + PERIOD_US;
  periods = ticks = 0;
  for (uint8_t joint = 0; joint < 2; joint++) {
    sums[joint] = extraMilliamps[joint] = 0;
    estimates[joint] = Estimate();
  }
}

void update(uint32_t now) {
  for (uint8_t joint = 0; joint < 2; joint++) sums[joint] += encoders::angle(joint);
  ticks++;
  if (stage == WAITING) {
    if (!clocks::reached(now, periodEnds)) return;
    periodEnds += PERIOD_US;
    stage = MEANS;
  }
  if (stage == MEANS) {
    takeMeans();
  } else if (stage < FIRST_MOTOR) {
    errors[stage - FIRST_ERROR] -= onPath(stage - FIRST_ERROR);
  } else {
    correct(stage - FIRST_MOTOR);
  }
  stage = Stage(stage + 1);
}

int16_t corrected(uint8_t motor, int16_t milliamps) {
  const int32_t room = min(labs(milliamps), INT16_MAX - labs(milliamps));
  return milliamps + constrain(extraMilliamps[motor], -room, room);
}

}  // namespace correction
