/* A mass on a spring, to be moved to 1 and held there, through the C interface:
 *   cc -shared -fPIC -I"$(python -c 'import policysearch; print(policysearch.get_include())')" \
 *      plant.c -o libplant.so */
#include <policysearch/env/system.h>

static int reset(void* context, double* state, const double* parameters, const double* noise) {
  (void)context, (void)parameters;
  state[0] = 0.5 * noise[0];
  return POLICYSEARCH_DONE;
}

static int step(void* context, double* state, const double* action, const double* parameters,
                const double* noise, double* reward) {
  const double dt = 0.1, mass = parameters[0], stiffness = parameters[1];
  (void)context;
  state[1] += dt * (action[0] + 0.1 * noise[0] - stiffness * state[0]) / mass;
  state[0] += dt * state[1];
  *reward = -(state[0] - 1) * (state[0] - 1) - 0.01 * action[0] * action[0];
  return POLICYSEARCH_DONE;
}

const struct PolicysearchSystem* policysearch_system(void) {
  static const double low[] = {-3}, high[] = {3};
  static const struct PolicysearchParameter parameters[] = {{"mass", 0.8, 1.2},
                                                            {"stiffness", 1, 1}};
  static const struct PolicysearchSystem system = {
      .version = POLICYSEARCH_SYSTEM_VERSION,
      .state_size = 2,
      .action_size = 1,
      .action_low = low,
      .action_high = high,
      .reset = reset,
      .step = step,
      .max_steps = 50,
      .noise_size = 1,
      .parameter_count = 2,
      .parameters = parameters,
  };
  return &system;
}
