#include "core/data/sources/arrays/array_sets.hpp"
#include "tests/fuzz/target.hpp"

void convoy::fuzz::parse(const data::FileBytes& input) {
  const data::Array array = data::parse_idx(data::gunzipped(input));
  unless_refused([&] { data::labels_from_array(array, {}); });
  read_first_and_last(*data::images_from_array(array, {}));
}
