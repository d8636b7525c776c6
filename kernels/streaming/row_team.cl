// Work on [rows][PIECES]. A team of LANES neighbouring items holds a row in registers, SHARE pieces in each item, and a
// work-group is LINES such teams.
#define GROUP_SIZE (LINES * LANES)
#include "common/lanes.cl"
#include "streaming/pieces.cl"

#define FOR_SHARE(k) UNROLLED for (uint k = 0; k < SHARE; ++k)

INLINE uint own_line(void) { return (uint)get_local_id(0) / LANES; }
// The last rows go first: the kernel before wrote them last, so they are still in the cache.
INLINE uint own_row(void) { return (uint)(get_num_groups(0) - 1 - get_group_id(0)) * LINES + own_line(); }
INLINE uint piece_of(uint k) { return k * LANES + (uint)get_local_id(0) % LANES; }
INLINE bool has_piece(uint k) { return (k + 1) * LANES <= PIECES || piece_of(k) < PIECES; }
INLINE uint loaded_piece(uint k) { return has_piece(k) ? piece_of(k) : 0; }

// Lanes of a float8 past the piece's WIDTH repeat it, so they are left out.
INLINE float share_of_sum(float8 values, uint k) {
  const float4 fours = WIDTH > 4 ? values.lo + values.hi : values.lo;
  const float2 twos = WIDTH > 2 ? fours.lo + fours.hi : fours.lo;
  return !has_piece(k) ? 0 : WIDTH > 1 ? twos.x + twos.y : twos.x;
}

INLINE float combine_team(int how, float value, __local float* slots) {
#if ROUNDS_IN_HARDWARE && LANES <= 32
  UNROLLED for (uint distance = 1; distance < LANES; distance *= 2) {
    const float other = shuffle_xor(value, distance);
    value = how == COMBINE_SUM ? value + other : fmax(value, other);
  }
  return value;
#else
  return combine_lanes(how, value, get_local_id(0), LANES, slots);
#endif
}

INLINE float team_sum(float value, __local float* slots) { return combine_team(COMBINE_SUM, value, slots); }
