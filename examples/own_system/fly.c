/* Flies the policy that quadrotor.py exports, with no policysearch and no Python:
 *   cc -std=c99 -I. fly.c -lm && ./a.out
 * The vehicle here turns a rotation matrix in steps of 4 ms, so it is not the training's model. */
#include <stdio.h>

#include "hover.h"

enum { SUBSTEPS = 10, SECONDS = 8 };
static const double kStep = 0.004, kMass = 1.05;

struct Vehicle {
  double position[3];
  double velocity[3];
  double attitude[3][3];
  double rates[3];
};

static void advance(struct Vehicle* v, const float* thrust) {
  const double front = thrust[0], left = thrust[1], back = thrust[2], right = thrust[3];
  const double torque[3] = {0.15 * (left - right), 0.15 * (back - front),
                            0.05 * (front - left + back - right)};
  for (int i = 0; i < 3; ++i) {
    const double lift = (front + left + back + right) / kMass * v->attitude[i][2];
    v->velocity[i] += kStep * (lift - (i == 2 ? 9.81 : 0) - 0.3 * v->velocity[i]);
    v->position[i] += kStep * v->velocity[i];
    v->rates[i] += kStep * (torque[i] / 0.02 - v->rates[i]);
  }
  for (int axis = 0; axis < 3; ++axis) {
    const double c = cos(kStep * v->rates[axis]), s = sin(kStep * v->rates[axis]);
    for (int i = 0; i < 3; ++i) {
      double *a = &v->attitude[i][(axis + 1) % 3], *b = &v->attitude[i][(axis + 2) % 3];
      const double turned = c * *a + s * *b;
      *b = c * *b - s * *a;
      *a = turned;
    }
  }
}

static void sense(const struct Vehicle* v, float* observation) {
  for (int i = 0; i < 3; ++i) {
    observation[i] = (float)v->position[i];
    observation[3 + i] = (float)v->velocity[i];
    observation[9 + i] = (float)v->rates[i];
  }
  observation[6] = (float)atan2(v->attitude[2][1], v->attitude[2][2]);
  observation[7] = (float)-asin(v->attitude[2][0]);
  observation[8] = (float)atan2(v->attitude[1][0], v->attitude[0][0]);
}

int main(void) {
  struct Vehicle v = {{0.8, -0.6, -0.7}, {0}, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {0.5, 0, 0}};
  float observation[HOVER_OBSERVATION_SIZE], thrust[HOVER_ACTION_SIZE];
  double distance = 0;
  if (hover_self_test() != 0) return 2;
  for (int tick = 1; tick <= 25 * SECONDS; ++tick) {
    sense(&v, observation);
    hover_act(observation, thrust);
    for (int i = 0; i < SUBSTEPS; ++i) advance(&v, thrust);
    distance = hypot(hypot(v.position[0], v.position[1]), v.position[2]);
    if (tick % 25 == 0) printf("%d s: %.3f m from the goal\n", tick / 25, distance);
  }
  return distance < 0.1 ? 0 : 1;
}
