// What happens to a convolution's result on its way to memory: a bias, an Add, and then an activation or its
// gradient, each if its define says so. Values are rounded wherever separate ops would have stored them.
#ifndef PORTABLE_EPILOGUE
#define PORTABLE_EPILOGUE
#include "portable/runs.cl"

// Only kernels say `restrict`: on an inlined function it leaves an intrinsic that Oclgrind lacks.
#define EPILOGUE_POINTERS(qualifier)                                                                              \
  __global const float *qualifier bias, __global const storage *qualifier addend,                                 \
      __global const storage *qualifier saved, __global uchar *qualifier mask, __global storage *qualifier result
#define EPILOGUE_PARAMETERS EPILOGUE_POINTERS(restrict)
#define EPILOGUE_ARGUMENTS bias, addend, saved, mask, result

INLINE Run rounded(Run values) { return unpack_run(pack_run(values)); }

// `index` is the run's place in the result. Returns the values as stored.
INLINE Run finish_run(Run values, uint index, uint channel, EPILOGUE_POINTERS()) {
#if ADDS_BIAS
  UNROLLED for (int i = 0; i < RUN; ++i) LANE_OF(values, i) += bias[channel + i];
#endif
#if ADDS_TENSOR
  values = rounded(values) + load_run(addend, index);
#endif
#if ACTIVATES
  values = rounded(values);
#if USES_MASK
  mask[index / 8] = mask_of_chunk(ACTIVATION, values);
#endif
  UNROLLED for (int i = 0; i < RUN; ++i) LANE_OF(values, i) = activate(ACTIVATION, LANE_OF(values, i));
#elif ACTIVATES_GRADIENT && USES_MASK
  const uint bits = mask[index / 8] >> index % 8;
  UNROLLED for (int i = 0; i < RUN; ++i) LANE_OF(values, i) = bits >> i & 1 ? LANE_OF(values, i) : 0;
#elif ACTIVATES_GRADIENT
  Run forward = load_run(saved, index);
  values = rounded(values);
  UNROLLED for (int i = 0; i < RUN; ++i)
    LANE_OF(values, i) = activate_gradient(ACTIVATION, LANE_OF(values, i), LANE_OF(forward, i));
#endif
  const PackedRun packed = pack_run(values);
  *(__global PackedRun*)(result + index) = packed;
  return unpack_run(packed);
}

#endif
