// Finds where each block of a scan begins. A group has an image, and each lane an equal stretch of its bits.
//
// A lane cannot know what the first bit of its stretch means, but a Huffman decoder that starts wrongly soon falls into
// step with one that started rightly. So each lane guesses, and decodes again whenever the lane before it ends
// somewhere new. The first lane is right at once, so all are right when none changes, which mostly takes a few rounds.
#include "data/jpeg/scan.cl"

// Shorter stretches would end before they are in step.
#define LEAST_STRETCH 1024U

// A decoder's state is a position in bits, and its block within the MCU << 8 | its next coefficient.
typedef uint2 Cursor;

// The sums of the three components' DC differences, which may wrap, and the count of blocks begun.
typedef uint4 Tally;

// Decodes the symbols that begin before `end`. With `starts`, it records and checks the blocks too, and `tally` must
// be that of all before. Returns whether what it checked was sound.
INLINE bool walk(__global const ScanHeader* header, __local const HuffmanTable* tables, Cursor* cursor, uint end,
                 Tally* tally, bool records, __global uint2* starts, __local uint* completed) {
  const int luma = luma_blocks(header), per_mcu = mcu_blocks(header);
  const uint blocks = mcus_down(header) * mcus_across(header) * per_mcu;
  Bits bits = bits_at(header, cursor->x);
  int block = cursor->y >> 8, next = cursor->y & 255;
  Tally sums = *tally;
  bool is_sound = true;
  while (bits.position < end) {
    const bool is_dc = next == 0;
    const Symbol symbol = read_symbol(&bits, tables + (block < luma ? 0 : 2) + !is_dc);
    const uint change = is_dc ? symbol.value : 0;
    sums += (Tally)(block < luma ? change : 0, block == luma ? change : 0, block > luma ? change : 0, is_dc);
    next = !is_dc && ends_block(symbol) ? 64 : next + symbol.run + 1;
    if (records && sums.w <= blocks) {
      is_sound &= symbol.is_valid && next <= 64;
      if (is_dc) {
        const uint dc = block < luma ? sums.x : block == luma ? sums.y : sums.z;
        starts[sums.w - 1] = (uint2)(bits.position, dc);
        is_sound &= abs((int)dc) < 4096;
      }
      if (next >= 64 && sums.w == blocks && bits.position <= header->bits) *completed = 1;
    }
    if (next >= 64) {
      next = 0;
      block = block + 1 == per_mcu ? 0 : block + 1;
    }
  }
  *cursor = (Cursor)(bits.position, block << 8 | next);
  *tally = sums;
  return is_sound;
}

// The sum over the lanes before this one. The whole group calls it.
INLINE Tally tally_before(Tally own, __local Tally* tallies) {
  const int lane = get_local_id(0);
  Tally sum = own;
  for (int reach = 1; reach < LANES; reach *= 2) {
    tallies[lane] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane >= reach) sum += tallies[lane - reach];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return sum - own;
}

__kernel void find_blocks(__global uchar* work, __global uint* faults) {
  __local HuffmanTable tables[4];
  __local Cursor ends[LANES];
  __local Tally tallies[LANES];
  __local uint changes, completed, unsound;
  const int lane = get_local_id(0);
  const Job job = own_job(work);
  if (lane == 0) faults[get_global_id(2)] = faults[get_num_groups(2) + get_global_id(2)] = 0;
  if (job.kind != JPEG_JOB) return;
  __global const ScanHeader* header = header_of(work, job);
  __global uint2* starts = (__global uint2*)(work + job.block_starts);
  for (int i = 0; i < 4; ++i) copy_table(header->tables + i, tables + i);
  if (lane == 0) changes = completed = unsound = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint stretch = max(header->bits / LANES + 1, LEAST_STRETCH);
  const uint begin = min(lane * stretch, header->bits), end = min(begin + stretch, header->bits);
  Cursor start = (Cursor)(begin, 0);
  Tally own = 0;
  bool is_stale = true;
  for (uint changes_seen = 0;;) {
    if (is_stale) {
      Cursor cursor = start;
      own = 0;
      walk(header, tables, &cursor, end, &own, false, starts, &completed);
      ends[lane] = cursor;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    is_stale = lane > 0 && begin < end && any(ends[lane - 1] != start);
    if (is_stale) {
      start = ends[lane - 1];
      atomic_inc(&changes);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (changes == changes_seen) break;
    changes_seen = changes;
  }

  Tally before = tally_before(own, tallies);
  if (!walk(header, tables, &start, end, &before, true, starts, &completed)) atomic_or(&unsound, 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane == 0) faults[get_global_id(2)] = unsound || !completed;
}
