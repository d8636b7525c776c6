#include "core/base/text.hpp"
#include "core/data/sources/paths.hpp"
#include "launcher/config/load.hpp"
#include "tests/fuzz/target.hpp"

void convoy::fuzz::parse(const data::FileBytes& input) {
  // Such a config could have any file on the machine read.
  if (base::lower_case(input.bytes).find("extends") != std::string::npos) return;
  const launcher::ConfigFile file(as_file(input.bytes));
  for (const std::string& pattern : file.experiment.data.train.path) data::expand_braces(pattern);
}
