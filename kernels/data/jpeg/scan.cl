// Reads the Huffman codes of a scan. The structs mirror core/data/images/jpeg_scan.hpp.
#ifndef JPEG_SCAN
#define JPEG_SCAN
#include "data/jobs.cl"

#define SHORT_BITS 10
#define LONG_LENGTHS (16 - SHORT_BITS)

typedef struct {
  ushort short_codes[1 << SHORT_BITS];
  uint limits[LONG_LENGTHS];
  int offsets[LONG_LENGTHS];
  uchar symbols[256];
} HuffmanTable;

typedef struct {
  int height, width, components;
  int luma_across, luma_down;
  uint bits;
  ushort quantizers[3][64];
  HuffmanTable tables[4];
} ScanHeader;

INLINE __global const ScanHeader* header_of(__global const uchar* work, Job job) {
  return (__global const ScanHeader*)(work + job.scan);
}

INLINE int luma_blocks(__global const ScanHeader* header) { return header->luma_across * header->luma_down; }
INLINE int mcu_blocks(__global const ScanHeader* header) { return luma_blocks(header) + header->components - 1; }
INLINE int mcus_across(__global const ScanHeader* header) {
  return (header->width - 1) / (8 * header->luma_across) + 1;
}
INLINE int mcus_down(__global const ScanHeader* header) { return (header->height - 1) / (8 * header->luma_down) + 1; }

// The whole group calls it.
INLINE void copy_table(__global const HuffmanTable* from, __local HuffmanTable* to) {
  for (uint i = get_local_id(0); i < sizeof(HuffmanTable) / sizeof(uint); i += get_local_size(0)) {
    ((__local uint*)to)[i] = ((__global const uint*)from)[i];
  }
}

typedef struct {
  __global const uchar4* words;
  uint position;   // in bits
  uint high, low;  // the word that it lies in, and the next
} Bits;

INLINE uint big_endian(uchar4 bytes) {
#ifdef __ENDIAN_LITTLE__
  return as_uint(bytes.wzyx);
#else
  return as_uint(bytes);
#endif
}

INLINE Bits bits_at(__global const ScanHeader* header, uint position) {
  __global const uchar4* words = (__global const uchar4*)(header + 1);
  const Bits bits = {words, position, big_endian(words[position / 32]), big_endian(words[position / 32 + 1])};
  return bits;
}

typedef struct {
  int run, size, value;  // `run` zeros come before a coefficient of `size` bits
  bool is_valid;
} Symbol;

// Takes one code and the number that follows it, which are at most 31 bits together.
INLINE Symbol read_symbol(Bits* bits, __local const HuffmanTable* table) {
  const uint ahead = (uint)(upsample(bits->high, bits->low) << bits->position % 32 >> 32);
  const uint entry = table->short_codes[ahead >> (32 - SHORT_BITS)];
  uint length = entry >> 8, symbol = entry & 255;
  bool is_valid = true;
  if (entry == 0) {
    uint longer = 0;
#pragma unroll
    for (int i = 0; i < LONG_LENGTHS - 1; ++i) longer += ahead >> 16 >= table->limits[i];
    length = SHORT_BITS + 1 + longer;
    is_valid = ahead >> 16 < table->limits[LONG_LENGTHS - 1];
    symbol = is_valid ? table->symbols[(table->offsets[longer] + (ahead >> (32 - length))) & 255] : 0;
  }
  const int size = symbol & 15, number = ahead << length >> 1 >> (31 - size);
  const uint next = bits->position + length + size;
  if (next / 32 != bits->position / 32) {
    bits->high = bits->low;
    bits->low = big_endian(bits->words[next / 32 + 1]);
  }
  bits->position = next;
  // A number whose first bit is 0 is negative.
  const Symbol result = {symbol >> 4, size, 2 * number < 1 << size ? number + 1 - (1 << size) : number, is_valid};
  return result;
}

INLINE bool ends_block(Symbol ac) { return ac.size == 0 && ac.run != 15; }

#endif
