#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

// jpeglib.h needs <cstdio> first, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
// clang-format off
#include <jerror.h>
// clang-format on

#include "core/data/images/decode.hpp"
#include "core/data/limits.hpp"

namespace convoy::data {
namespace {

// Adobe's programs, which are the ones that write CMYK, store each ink inverted.
Image rgb_from_inverted_cmyk(const Image& cmyk) {
  Image rgb = Image::allocate(cmyk.height, cmyk.width, 3, 1);
  for (int y = 0; y < cmyk.height; ++y) {
    const uint8_t* in = cmyk.row(y);
    uint8_t* out = rgb.row(y);
    for (int x = 0; x < cmyk.width; ++x, in += 4) {
      for (int c = 0; c < 3; ++c) *out++ = (in[c] * in[3] + 127) / 255;
    }
  }
  return rgb;
}

class JpegReader {
 public:
  explicit JpegReader(const FileBytes& file) : file_(file) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = [](j_common_ptr jpeg) { self(jpeg).fail(); };
    errors_.emit_message = [](j_common_ptr jpeg, int) { self(jpeg).consider_warning(); };
    progress_.progress_monitor = [](j_common_ptr jpeg) {
      if (self(jpeg).jpeg_.input_scan_number > max_jpeg_scans) self(jpeg).fail();
    };
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

  Image read(const BoxChooser& choose) {
    read_header();
    const Box whole{0, 0, static_cast<int>(jpeg_.image_height), static_cast<int>(jpeg_.image_width)};
    const int orientation = find_orientation();
    // A file that may be cut short is read to its end, so that it fails whichever part is wanted.
    if (choose && orientation == 1 && has_end_marker()) return read_part(choose(whole.height, whole.width));
    return upright_part(read_part(whole), orientation, choose);
  }

  std::optional<JpegScan> read_scan() {
    read_header();
    if (!only_end_marker_may_be_missing_ || ran_out_ || find_orientation() != 1) return std::nullopt;
    return scan_after_header(jpeg_);
  }

  std::optional<ImageRows> read_planes(int longest_side) {
    read_header();
    const RowLayout layout{static_cast<int>(jpeg_.image_height), static_cast<int>(jpeg_.image_width), 3, 1,
                           jpeg_.max_v_samp_factor};
    if (jpeg_.num_components != 3 || !has_usual_sampling(jpeg_) || jpeg_.max_h_samp_factor != 2 ||
        std::max(layout.height, layout.width) > longest_side || find_orientation() != 1) {
      return std::nullopt;
    }
    ImageRows planes{layout, 0, layout.row_bytes(),
                     std::shared_ptr<uint8_t[]>(new uint8_t[layout.rows() * layout.row_bytes()])};
    // libjpeg gives a row of MCUs at a time, in whole blocks: 8 or 16 lines of Y, and 8 each of Cb and Cr.
    const Image mcus = Image::allocate(32, layout.width + 16, 1, 1);
    std::array<JSAMPROW, 32> lines{};
    for (int line = 0; line < mcus.height; ++line) lines[line] = mcus.row(line);
    std::array<JSAMPARRAY, 3> components{lines.data(), &lines[16], &lines[24]};
    jpeg_.raw_data_out = TRUE;
    guarded([&] {
      jpeg_start_decompress(&jpeg_);
      for (int row = 0; row < layout.rows(); ++row) {
        if (row % 8 == 0 && jpeg_read_raw_data(&jpeg_, components.data(), 8 * layout.luma_down) == 0) fail();
        uint8_t* out = planes.row(row);
        for (int line = 0; line < layout.luma_down; ++line)
          out = std::copy_n(lines[row % 8 * layout.luma_down + line], layout.width, out);
        for (const int chroma : {1, 2}) out = std::copy_n(components[chroma][row % 8], layout.chroma_width(), out);
      }
    });
    return planes;
  }

 private:
  // Some programs pad a file, or sign it.
  bool has_end_marker() const {
    constexpr size_t tail_bytes = 64;
    const std::string_view unread = file_.bytes.substr(file_.bytes.size() - jpeg_.src->bytes_in_buffer);
    return unread.substr(unread.size() - std::min(unread.size(), tail_bytes)).find("\xff\xd9") != unread.npos;
  }

  static JpegReader& self(j_common_ptr jpeg) { return *static_cast<JpegReader*>(jpeg->client_data); }

  // libjpeg reports by longjmp, which runs no destructor, so `calls` must own nothing.
  void guarded(const auto& calls) {
    if (setjmp(failure_) == 0) return calls();
    if (ran_out_) file_.reject("the JPEG image is truncated; replace or remove it");
    if (jpeg_.input_scan_number > max_jpeg_scans) {
      file_.reject(fmt::format("the JPEG image has more than the limit of {} scans; save it again", max_jpeg_scans));
    }
    char cause[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), cause);
    file_.reject(fmt::format("the JPEG image cannot be decoded ({}); replace or remove it", cause));
  }

  [[noreturn]] void fail() { std::longjmp(failure_, 1); }

  // libjpeg only warns where it makes up missing pixels. Its other warnings are about harmless quirks.
  void consider_warning() {
    const int code = errors_.msg_code;
    ran_out_ = ran_out_ || code == JWRN_JPEG_EOF;
    const bool data_lost = code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC || code == JWRN_HUFF_BAD_CODE;
    if (data_lost || (ran_out_ && !only_end_marker_may_be_missing_)) fail();
  }

  void read_header() {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file_.bytes.data()), file_.bytes.size());
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&jpeg_, TRUE);
      // In one Huffman-coded scan, any missing pixel raises a warning of its own.
      only_end_marker_may_be_missing_ = !jpeg_has_multiple_scans(&jpeg_) && !jpeg_.arith_code;
    });
    if (jpeg_.out_color_space == JCS_UNKNOWN) file_.reject("the JPEG image is not gray, RGB or CMYK; convert it");
    // Each block of 64 pixels takes at least a bit.
    check_claimed_size(file_, jpeg_.image_height, jpeg_.image_width, 64 * 8 * file_.bytes.size());
  }

  int find_orientation() const {
    constexpr std::string_view prefix("Exif\0\0", 6);
    for (auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(prefix)) return exif_orientation(data.substr(prefix.size()));
    }
    return 1;
  }

  Image read_part(const Box& box) {
    // Colour is interpolated between neighbours, so a margin makes the part equal to the same part of the whole.
    constexpr int margin = 8;
    auto left = static_cast<JDIMENSION>(std::max(box.left - margin, 0));
    JDIMENSION width = std::min<JDIMENSION>(box.left + box.width + margin, jpeg_.image_width) - left;
    guarded([&] {
      jpeg_start_decompress(&jpeg_);
      jpeg_crop_scanline(&jpeg_, &left, &width);
    });
    const Image band = Image::allocate(box.height, static_cast<int>(width), jpeg_.output_components, 1);
    guarded([&] {
      if (box.top > 0) jpeg_skip_scanlines(&jpeg_, box.top);
      for (int y = 0; y < box.height; ++y) {
        JSAMPROW row = band.row(y);
        if (jpeg_read_scanlines(&jpeg_, &row, 1) != 1) fail();
      }
    });
    const Image part = band.cropped({0, box.left - static_cast<int>(left), box.height, box.width});
    return part.channels == 4 ? rgb_from_inverted_cmyk(part) : part;
  }

  const FileBytes& file_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf failure_;
  bool ran_out_ = false, only_end_marker_may_be_missing_ = false;
};

}  // namespace

Image decode_jpeg(const FileBytes& file, const BoxChooser& choose) { return JpegReader(file).read(choose); }

std::optional<ImageRows> decode_jpeg_planes(const FileBytes& file, int longest_side) {
  if (!file.bytes.starts_with("\xff\xd8")) return std::nullopt;
  check_file_size(file);
  return JpegReader(file).read_planes(longest_side);
}

std::optional<JpegScan> read_jpeg_scan(const FileBytes& file) {
  if (!file.bytes.starts_with("\xff\xd8")) return std::nullopt;
  check_file_size(file);
  return JpegReader(file).read_scan();
}

}  // namespace convoy::data
