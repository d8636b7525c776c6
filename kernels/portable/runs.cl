// A run is RUN (1, 4 or 8) neighbouring channels, moved with one aligned access. A quad is always four.
// The packed forms are as in memory: a load is then not waited for until its value is unpacked.
#ifndef PORTABLE_RUNS
#define PORTABLE_RUNS
#include "common/chunks.cl"

#if STORAGE_16_BITS
typedef uint2 PackedQuad;
INLINE float4 unpack_quad(PackedQuad pairs) { return widen_chunk((uint4)(pairs, 0, 0)).lo; }
INLINE PackedQuad join_quad(uint a, uint b, uint c, uint d) { return (uint2)(a | b << 16, c | d << 16); }
#else
typedef float4 PackedQuad;
INLINE float4 unpack_quad(PackedQuad values) { return values; }
INLINE PackedQuad join_quad(float a, float b, float c, float d) { return (float4)(a, b, c, d); }
#endif

#if RUN == 8
typedef float8 Run;
typedef Chunk PackedRun;
INLINE Run unpack_run(PackedRun packed) { return from_chunk(packed); }
INLINE PackedRun pack_run(Run values) { return to_chunk(values); }
#elif RUN == 4
typedef float4 Run;
typedef PackedQuad PackedRun;
INLINE Run unpack_run(PackedRun packed) { return unpack_quad(packed); }
INLINE PackedRun pack_run(Run values) { return to_chunk((float8)(values, values)).lo; }
#else
typedef float Run;
typedef storage PackedRun;
INLINE Run unpack_run(PackedRun packed) { return to_real(packed); }
INLINE PackedRun pack_run(Run values) { return to_storage(values); }
#endif

// Whether `place`, in a size that is covered by whole blocks, lies past the end. Free where the blocks fit exactly.
INLINE bool overhangs(uint place, uint size, uint block) { return size % block != 0 && place >= size; }

#define LANE_OF(vector, lane) ((float*)&(vector))[lane]

INLINE PackedRun load_packed(__global const storage* memory, uint index) {
  return *(__global const PackedRun*)(memory + index);
}
INLINE Run load_run(__global const storage* memory, uint index) { return unpack_run(load_packed(memory, index)); }

#endif
