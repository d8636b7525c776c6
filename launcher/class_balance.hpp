#pragma once

// How many samples each class has, for `convoy check`.

#include "core/data/dataset.hpp"
#include "launcher/json.hpp"

namespace convoy::launcher {

struct ClassSize {
  std::string name;
  int64_t train = 0, val = 0;
};

// Empty unless each sample has one class.
std::vector<ClassSize> class_sizes(const data::Splits& data);

// Of many classes, it lists the rarest and the commonest.
std::string class_sizes_as_text(std::vector<ClassSize> classes);
Json class_sizes_as_json(const std::vector<ClassSize>& classes);

// If some classes are far rarer than others and the config does nothing about it, or does it twice.
void warn_of_imbalance(std::vector<ClassSize> classes, const config::Experiment& experiment, const base::Log& log);

}  // namespace convoy::launcher
