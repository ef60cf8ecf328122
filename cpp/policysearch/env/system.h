/* The C interface for systems. A shared library that defines policysearch_system() is loaded by
 * System.from_library in Python, and a program in C++ gives the same struct to SystemDefinition.
 *
 * Many threads call the functions at once, each on states of its own. So all that changes must be
 * in the state, and all that is random must come from the noise. */
#ifndef POLICYSEARCH_SYSTEM_H
#define POLICYSEARCH_SYSTEM_H

#define POLICYSEARCH_SYSTEM_VERSION 1

/* What the functions return. Failure is 0, which is what some compilers of callbacks give back
 * after an exception. Only `step` may return POLICYSEARCH_TERMINATED. */
enum { POLICYSEARCH_FAILED = 0, POLICYSEARCH_DONE = 1, POLICYSEARCH_TERMINATED = 2 };

/* It is drawn anew for each episode, uniformly. With low == high it is fixed. */
struct PolicysearchParameter {
  const char* name;
  double low;
  double high;
};

/* What is marked optional may be 0 or NULL. */
struct PolicysearchSystem {
  int version; /* POLICYSEARCH_SYSTEM_VERSION. It is the first member in every version. */
  int state_size;
  int action_size;
  const double* action_low;
  const double* action_high;

  /* Fills the state, which starts as zeros. `noise` holds fresh standard normal numbers. */
  int (*reset)(void* context, double* state, const double* parameters, const double* noise);
  /* Advances the state in place. Only planning gives actions beyond their bounds. */
  int (*step)(void* context, double* state, const double* action, const double* parameters,
              const double* noise, double* reward);
  /* Optional, with its size. By default the observation is the state. */
  int (*observe)(void* context, const double* state, const double* parameters, double* observation);
  int observation_size;

  int max_steps;        /* optional */
  int noise_size;       /* optional */
  int discrete_actions; /* optional: if not 0, each action is a label from its low to its high */
  int parameter_count;  /* optional, with the parameters */
  const struct PolicysearchParameter* parameters;
  int angle_count; /* optional, with the places in the state that hold angles in radians */
  const int* angles;
  void* context; /* optional: it is handed to each function */
};

#ifdef __cplusplus
extern "C" {
#endif

#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((visibility("default")))
#endif
const struct PolicysearchSystem* policysearch_system(void);

#ifdef __cplusplus
}
#endif

#endif
