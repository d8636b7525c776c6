// What the host does to a JPEG file before a device, or the cache, takes it.

#include "core/data/images/decode.hpp"
#include "core/data/images/staging.hpp"
#include "tests/fuzz/target.hpp"

void convoy::fuzz::parse(const data::FileBytes& input) {
  const auto middle = [](const auto& image) {
    return data::Box{image.height / 3, image.width / 3, (image.height + 1) / 2, (image.width + 1) / 2};
  };
  if (const auto scan = data::read_jpeg_scan(input)) {
    std::vector<std::byte> block(1 << 15);
    data::FilterCache filters;
    data::Staging staging(block, 1 << 20, 1, {3, 8, 8}, filters);
    data::StagingRow(staging, 0).add(*scan, middle(scan->header), 9);
  }
  if (const auto planes = data::decode_jpeg_planes(input, 128)) planes->pixels(middle(planes->layout));
}
