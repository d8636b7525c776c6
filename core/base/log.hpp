#pragma once

#include <functional>
#include <string_view>

namespace convoy::base {

enum class Severity { notice, warning };

// The only way that library code says anything. Without a sink it is silent. A sink may be called from any thread.
struct Log {
  std::function<void(Severity, std::string_view)> sink;

  void notice(std::string_view message) const {
    if (sink) sink(Severity::notice, message);
  }
  void warning(std::string_view message) const {
    if (sink) sink(Severity::warning, message);
  }
};

}  // namespace convoy::base
