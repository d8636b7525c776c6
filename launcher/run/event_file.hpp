#pragma once

#include <string>
#include <vector>

#include "launcher/run/appended_file.hpp"

namespace convoy::launcher {

using Scalars = std::vector<std::pair<std::string, double>>;

// Scalars in TensorBoard's format: Event messages in TFRecord frames.
class EventFile {
 public:
  // Continues after the first `events_kept` events that add() wrote to this path.
  EventFile(const std::filesystem::path& path, size_t events_kept);

  void add(int64_t step, const Scalars& scalars) const;

 private:
  AppendedFile file_;
};

}  // namespace convoy::launcher
