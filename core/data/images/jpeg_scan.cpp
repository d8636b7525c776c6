#include "core/data/images/jpeg_scan.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string_view>

// jpeglib.h needs <cstdio> first.
#include <jpeglib.h>

namespace convoy::data {
namespace {

bool has_usual_scan(const jpeg_decompress_struct& jpeg) {
  if (!has_usual_sampling(jpeg) || jpeg.restart_interval != 0) return false;
  if (jpeg.num_components == 1) return true;
  const jpeg_component_info *luma = jpeg.comp_info, *blue = luma + 1, *red = luma + 2;
  return jpeg.cur_comp_info[0] == luma && jpeg.cur_comp_info[1] == blue && jpeg.cur_comp_info[2] == red &&
         blue->dc_tbl_no == red->dc_tbl_no && blue->ac_tbl_no == red->ac_tbl_no;
}

// False for a table that libjpeg would refuse, or would replace by a default.
bool fill_huffman_table(JHUFF_TBL* const* all, int number, int highest_symbol, HuffmanTable& table) {
  if (number >= NUM_HUFF_TBLS || all[number] == nullptr) return false;
  const JHUFF_TBL& given = *all[number];
  int code = 0, place = 0;
  for (int length = 1; length <= 16; ++length, code *= 2) {
    const int count = given.bits[length], spare_bits = HuffmanTable::short_bits - length;
    if (code + count >= 1 << length || place + count > std::ssize(table.symbols)) return false;
    if (spare_bits < 0) {
      table.limits[-spare_bits - 1] = (code + count) << (16 - length);
      table.offsets[-spare_bits - 1] = place - code;
    }
    for (const int end = place + count; place < end; ++place, ++code) {
      const uint8_t symbol = table.symbols[place] = given.huffval[place];
      if (symbol > highest_symbol) return false;
      if (spare_bits >= 0) std::fill_n(&table.short_codes[code << spare_bits], 1 << spare_bits, length << 8 | symbol);
    }
  }
  return true;
}

bool fill_quantizers(const jpeg_decompress_struct& jpeg, int number, std::array<uint16_t, 64>& zigzag) {
  if (number >= NUM_QUANT_TBLS || jpeg.quant_tbl_ptrs[number] == nullptr) return false;
  uint16_t* out = zigzag.data();
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int step = std::max(0, diagonal - 7); step <= std::min(diagonal, 7); ++step) {
      const int row = diagonal % 2 == 1 ? step : diagonal - step;
      *out++ = jpeg.quant_tbl_ptrs[number]->quantval[row * 8 + diagonal - row];
    }
  }
  return true;
}

bool fill_tables(const jpeg_decompress_struct& jpeg, ScanHeader& header) {
  for (int at = 0; at < header.components; ++at) {
    const jpeg_component_info& component = jpeg.comp_info[at];
    if (!fill_quantizers(jpeg, component.quant_tbl_no, header.quantizers[at])) return false;
    if (at < 2 && !(fill_huffman_table(jpeg.dc_huff_tbl_ptrs, component.dc_tbl_no, 15, header.tables[2 * at]) &&
                    fill_huffman_table(jpeg.ac_huff_tbl_ptrs, component.ac_tbl_no, 255, header.tables[2 * at + 1]))) {
      return false;
    }
  }
  // Only the difference between the tables lets a decoder that starts midway find its place in an MCU.
  return header.tables[1].short_codes != header.tables[3].short_codes;
}

// False unless the first marker is the end of the image.
bool unstuff(std::string_view stuffed, std::string& bytes) {
  bytes.reserve(stuffed.size());
  for (;;) {
    const size_t mark = stuffed.find('\xff');
    if (mark == stuffed.npos || mark + 1 == stuffed.size()) return false;
    const char next = stuffed[mark + 1];
    bytes.append(stuffed.substr(0, next == '\0' ? mark + 1 : mark));
    if (next != '\0') return next == '\xd9';
    stuffed.remove_prefix(mark + 2);
  }
}

}  // namespace

bool has_usual_sampling(const jpeg_decompress_struct& jpeg) {
  // libjpeg interpolates no colour in the very narrowest images.
  constexpr JDIMENSION least_width = 8;
  if (jpeg.data_precision != 8 || jpeg.image_width < least_width) return false;
  if (jpeg.jpeg_color_space == JCS_GRAYSCALE) return true;
  const jpeg_component_info* const luma = jpeg.comp_info;
  const auto is_single = [](const auto& chroma) { return chroma.h_samp_factor == 1 && chroma.v_samp_factor == 1; };
  return jpeg.jpeg_color_space == JCS_YCbCr && luma->h_samp_factor <= 2 && luma->v_samp_factor <= luma->h_samp_factor &&
         is_single(luma[1]) && is_single(luma[2]);
}

std::optional<JpegScan> scan_after_header(const jpeg_decompress_struct& jpeg) {
  constexpr size_t most_bytes = size_t{4} << 20;  // one work-group decodes them all, at worst one lane at a time
  const std::string_view stuffed(reinterpret_cast<const char*>(jpeg.src->next_input_byte), jpeg.src->bytes_in_buffer);
  if (!has_usual_scan(jpeg) || stuffed.size() > most_bytes) return std::nullopt;
  std::optional<JpegScan> scan(std::in_place);
  ScanHeader& header = scan->header;
  header.height = static_cast<int32_t>(jpeg.image_height);
  header.width = static_cast<int32_t>(jpeg.image_width);
  header.components = jpeg.num_components;
  header.luma_across = header.components == 1 ? 1 : jpeg.comp_info[0].h_samp_factor;
  header.luma_down = header.components == 1 ? 1 : jpeg.comp_info[0].v_samp_factor;
  if (!fill_tables(jpeg, header) || !unstuff(stuffed, scan->bytes)) return std::nullopt;
  header.bits = static_cast<uint32_t>(8 * scan->bytes.size());
  return scan;
}

}  // namespace convoy::data
