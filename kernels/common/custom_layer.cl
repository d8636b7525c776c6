// The kernels around a registered layer's element functions, which stand before this text.
// One work item for each element written. Activations are NHWC, and a padding sample's are left alone.

kernel void convoy_forward(global const real* x WEIGHT_PARAMETERS, global real* y, global const StepState* state) {
  const long i = get_global_id(0);
  if (i < state->live * OUTPUT_SIZE) y[i] = forward(i, x WEIGHT_ARGUMENTS);
}

#if WITH_BACKWARD
kernel void convoy_backward(global const real* x, global const real* dy WEIGHT_PARAMETERS, global real* dx,
                            global const StepState* state) {
  const long i = get_global_id(0);
  if (i < state->live * INPUT_SIZE) dx[i] = backward(i, x, dy WEIGHT_ARGUMENTS);
}
#endif

#define GRADIENT_KERNEL(name, function)                                                                \
  kernel void name(global const real* x, global const real* dy WEIGHT_PARAMETERS, global real* result, \
                   global const StepState* state) {                                                    \
    const long i = get_global_id(0);                                                                   \
    result[i] = state->live > 0 ? function(i, state->live, x, dy WEIGHT_ARGUMENTS) : 0;                \
  }
