#pragma once

#include <gmock/gmock.h>

#include "core/base/error.hpp"
#include "core/data/dataset.hpp"
#include "core/data/images/image.hpp"
#include "tests/support/folders.hpp"
#include "tests/support/refusal.hpp"

namespace convoy::data {

using testing::refusal_of;

struct Picture {
  int height = 0, width = 0, channels = 1;
  std::vector<int> values;
};

Picture noise_picture(int height, int width, int channels, uint64_t seed = 0);
Picture flat_picture(int height, int width, const std::vector<int>& pixel);

struct PngStyle {
  int depth = 8;
  bool interlaced = false;
  std::vector<uint8_t> palette;  // RGB triples; the picture then holds indices
  int orientation = 1;
};

struct JpegStyle {
  bool progressive = false;
  int orientation = 1;
  int quality = 100;
  int luma_across = 2, luma_down = 2;  // samples for each of chroma
  bool own_codes = false;              // Huffman tables that are made for the picture
  int restart_interval = 0;
};

std::string png_bytes(const Picture& picture, const PngStyle& style = {});
std::string jpeg_bytes(const Picture& picture, const JpegStyle& style = {});
std::string gzip_bytes(const std::string& bytes);
std::string tar_member(const std::string& name, const std::string& content, char type = '0',
                       const std::string& link = "");
std::string npy_bytes(const std::string& dtype, const std::string& shape, const std::string& data,
                      bool fortran = false);

template <typename Value>
std::string raw_bytes(const std::vector<Value>& values, bool big_endian = false) {
  std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value));
  for (auto at = bytes.begin(); big_endian && at != bytes.end(); at += sizeof(Value))
    std::reverse(at, at + sizeof(Value));
  return bytes;
}

std::vector<int> values_of(const Image& image);
std::vector<float> image_of(const Dataset& dataset, int64_t index);
std::vector<int> bytes_of(const Dataset& dataset, int64_t index);  // rounded to 0..255
std::vector<int> classes_of(const Dataset& dataset);

class DataFiles : public ::testing::Test {
 protected:
  std::string write(const std::string& name, const std::string& bytes) const;
  std::string path(const std::string& name) const { return folder_ / name; }
  OpenOptions options();
  Splits open() { return open_splits(spec, options()); }
  std::string open_refusal() {
    return refusal_of([&] { open(); });
  }

  config::DataSpec spec;
  std::string messages;

 private:
  testing::ScratchFolder folder_;
};

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

}  // namespace convoy::data
