#include "core/data/sources/arrays/array_sets.hpp"
#include "tests/fuzz/target.hpp"

void convoy::fuzz::parse(const data::FileBytes& input) {
  const data::Array array = data::parse_npy(input);
  unless_refused([&] { data::labels_from_array(array, {}); });
  unless_refused([&] { read_first_and_last(*data::images_from_array(array, {.shape = base::ImageShape{3, 2, 2}})); });
  unless_refused([&] { read_first_and_last(*data::images_from_array(array, {config::ArrayLayout::nhwc})); });
  read_first_and_last(*data::images_from_array(array, {}));
}
