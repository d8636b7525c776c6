// Mirrors core/ops/step_state.hpp, which explains each field.
#ifndef COMMON_STEP_STATE
#define COMMON_STEP_STATE

typedef struct {
  ulong random_key;
  ulong first_sample;
  int live;
  int batch_samples;
  int step;
  float learning_rate;
  float stop_request;
  int unused;
} StepState;

typedef struct {
  int first, second;
  float second_share;
} Label;

enum { TOTAL_LOSS, TOTAL_CORRECT, TOTAL_SAMPLES, TOTAL_STOP_REQUESTS, TOTAL_COUNT };

#endif
