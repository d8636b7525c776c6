#include "core/data/images/decode.hpp"
#include "core/data/images/mask.hpp"
#include "tests/fuzz/target.hpp"

void convoy::fuzz::parse(const data::FileBytes& input) {
  data::exif_orientation(input.bytes);
  const data::Image whole = data::decode_image(input);
  if (int64_t{whole.height} * whole.width > 1 << 14) return;  // a few bytes can make enough to take minutes here
  data::fitted(data::with_channels(whole, 1), {1, 7, 12}, 9);
  const auto middle = [](int height, int width) {
    return data::Box{height / 3, width / 3, (height + 1) / 2, (width + 1) / 2};
  };
  data::fitted(data::decode_image(input, middle, {config::Rgb{255, 9, 0}}), {3, 8, 8}, std::nullopt);
  data::decode_mask(input, {});
}
