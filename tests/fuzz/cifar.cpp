#include "core/data/sources/arrays/cifar.hpp"
#include "tests/fuzz/target.hpp"

void convoy::fuzz::parse(const data::FileBytes& input) {
  for (const auto format : {config::DataFormat::cifar10, config::DataFormat::cifar100}) {
    unless_refused([&] { read_first_and_last(*data::with_labels(data::parse_cifar({input, input}, format))); });
  }
}
