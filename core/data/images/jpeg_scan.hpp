#pragma once

// A JPEG file in the form that a device decodes. kernels/data/jpeg/scan.cl mirrors the plain structs.

#include <array>
#include <cstdint>
#include <optional>
#include <string>

struct jpeg_decompress_struct;

namespace convoy::data {

// Is asked about the next 16 bits of a scan.
struct HuffmanTable {
  static constexpr int short_bits = 10, long_lengths = 16 - short_bits;

  std::array<uint16_t, 1 << short_bits> short_codes;  // length << 8 | symbol; 0 where a longer code begins
  std::array<uint32_t, long_lengths> limits;          // bits that are below it begin with a code of at most that length
  std::array<int32_t, long_lengths> offsets;          // from a code of that length to its place in `symbols`
  std::array<uint8_t, 256> symbols;
};

struct ScanHeader {
  int32_t height, width, components;
  int32_t luma_across, luma_down;  // blocks in an MCU, which has one of each other component
  uint32_t bits;
  std::array<std::array<uint16_t, 64>, 3> quantizers;  // in zigzag order
  std::array<HuffmanTable, 4> tables;                  // DC and AC of luma, then of chroma
};

struct JpegScan {
  ScanHeader header{};
  std::string bytes;  // the entropy-coded data, without the zero that follows each 0xff
};

// Whether it is gray, or YCbCr in 4:4:4, 4:2:2 or 4:2:0.
bool has_usual_sampling(const jpeg_decompress_struct& jpeg);

// Of a file with one Huffman-coded scan, whose header libjpeg has just read. Nothing if a device cannot decode it.
std::optional<JpegScan> scan_after_header(const jpeg_decompress_struct& jpeg);

}  // namespace convoy::data
