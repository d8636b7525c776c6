#include "core/data/sources/csv/csv.hpp"
#include "tests/fuzz/target.hpp"

void convoy::fuzz::parse(const data::FileBytes& input) {
  data::LabelledImages set = data::parse_csv({input}, {{1, 2, 2}}, config::ArrayLayout::automatic, {});
  // The files that a list names are not opened.
  if (set.images->info().plain_array) read_first_and_last(*set.images);
  set.images->sample_name(set.images->info().samples - 1);
  data::map_onto_classes(set, {"cat", "Dog", "1"}, "the model's");
}
