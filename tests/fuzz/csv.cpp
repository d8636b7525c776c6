#include "core/data/sources/csv/csv.hpp"
#include "core/data/sources/labels/class_names.hpp"
#include "tests/fuzz/target.hpp"

namespace convoy::fuzz {

void parse_table(const data::FileBytes& input, const config::ColumnsSpec& columns) {
  data::LabelledImages set = data::parse_csv({input}, {.fit = {{1, 2, 2}}, .columns = columns});
  // The files that a list names are not opened.
  if (set.images->info().plain_array) read_first_and_last(*set.images);
  set.images->sample_name(set.images->info().samples - 1);
  unless_refused([&] { data::tidy_class_names(set, {}); });
  data::map_onto_classes(set, {"cat", "Dog", "1"}, "the model's classes");
}

void parse(const data::FileBytes& input) {
  for (const config::ColumnsSpec& columns : {config::ColumnsSpec{}, {"path", {"label"}}, {"", {"p1", "label"}}}) {
    unless_refused([&] { parse_table(input, columns); });
  }
}

}  // namespace convoy::fuzz
