// An item decodes one block at a time: its coefficients, and then its 8×8 samples.
#include "data/jpeg/idct.cl"
#include "data/jpeg/scan.cl"

__constant uchar zigzag_places[64] = {0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,
                                      12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6,  7,  14, 21, 28,
                                      35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51,
                                      58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};

// A lane's values are BLOCK_LANES apart.
#define AT(place) ((place)*BLOCK_LANES)

// In zigzag order. find_blocks has seen that the block ends within the scan.
INLINE void read_coefficients(Bits bits, __local const HuffmanTable* table, __local short* coefficients) {
  for (int i = 1; i < 64; ++i) coefficients[AT(i)] = 0;
  for (int next = 1; next < 64; ++next) {
    const Symbol symbol = read_symbol(&bits, table);
    next = ends_block(symbol) ? 64 : next + symbol.run;
    if (next < 64) coefficients[AT(next)] = symbol.value;
  }
}

// Returns whether all values stayed within their limits.
INLINE bool write_samples(__local const short* coefficients, __global const ushort* quantizers, __global uchar* out,
                          uint stride) {
  int values[64];
#pragma unroll
  for (int i = 0; i < 64; ++i) values[zigzag_places[i]] = coefficients[AT(i)] * quantizers[i];
  int8 excess = 0;
#pragma unroll
  for (int x = 0; x < 8; ++x) {
    int* v = values + x;
    int8 column = limited((int8)(v[0], v[8], v[16], v[24], v[32], v[40], v[48], v[56]), DCT_INPUT_LIMIT, &excess);
    column = limited(inverse_dct(column, DCT_BITS - KEPT_BITS), DCT_INPUT_LIMIT, &excess);
    v[0] = column.s0, v[8] = column.s1, v[16] = column.s2, v[24] = column.s3;
    v[32] = column.s4, v[40] = column.s5, v[48] = column.s6, v[56] = column.s7;
  }
#pragma unroll
  for (int y = 0; y < 8; ++y) {
    const int* v = values + 8 * y;
    const int8 row = inverse_dct((int8)(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]), DCT_BITS + KEPT_BITS + 3);
    *(__global uchar8*)(out + y * stride) = convert_uchar8_sat(limited(row, DCT_OUTPUT_LIMIT, &excess) + 128);
  }
  return all(excess == 0);
}

__kernel void decode_blocks(__global uchar* work, __global uint* faults) {
  __local HuffmanTable tables[2];
  __local short all_coefficients[64 * BLOCK_LANES];
  const Job job = own_job(work);
  if (job.kind != JPEG_JOB) return;
  __global const ScanHeader* header = header_of(work, job);
  copy_table(header->tables + 1, tables);
  copy_table(header->tables + 3, tables + 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  // After a fault in find_blocks, some blocks have no start.
  if (faults[get_global_id(2)] != 0) return;

  __local short* coefficients = all_coefficients + get_local_id(0);
  const int mcus = job.mcus.height * job.mcus.width, luma = luma_blocks(header), per_mcu = mcu_blocks(header);
  // Plane by plane, so that neighbouring lanes have about as many codes, and write side by side.
  const int items = get_num_groups(1) * BLOCK_LANES;
  for (int i = get_group_id(1) * BLOCK_LANES + get_local_id(0); i < mcus * per_mcu; i += items) {
    const int component = max(i / mcus - luma + 1, 0);
    const int across = component == 0 ? header->luma_across : 1, down = component == 0 ? header->luma_down : 1;
    const int columns = job.mcus.width * across, in_plane = component == 0 ? i : i % mcus;
    const int y = in_plane / columns, x = in_plane % columns;
    const int mcu = (job.mcus.top + y / down) * mcus_across(header) + job.mcus.left + x / across;
    const int in_mcu = component == 0 ? y % down * across + x % across : luma + component - 1;
    const uint2 start = ((__global const uint2*)(work + job.block_starts))[mcu * per_mcu + in_mcu];
    coefficients[0] = (int)start.y;
    read_coefficients(bits_at(header, start.x), tables + (component > 0), coefficients);
    const uint plane = component == 0 ? job.planes.luma : component == 1 ? job.planes.blue : job.planes.red;
    __global uchar* out = work + plane + (y * 8 * columns + x) * 8;
    if (!write_samples(coefficients, header->quantizers[component], out, 8 * columns)) {
      atomic_or(faults + get_num_groups(2) + get_global_id(2), 1);
    }
  }
}
