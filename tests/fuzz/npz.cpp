#include "core/data/sources/arrays/array_sets.hpp"
#include "tests/fuzz/target.hpp"

void convoy::fuzz::parse(const data::FileBytes& input) {
  for (const char* name : {"", "x"}) {
    unless_refused([&] { read_first_and_last(*data::images_from_array(data::parse_npz(input, name), {})); });
  }
}
