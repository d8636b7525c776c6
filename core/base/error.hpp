#pragma once

#include <stdexcept>

namespace convoy::base {

// Bad usage, config or data (exit status 2). The message gives the place, the cause and the cure.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// A failure while running (exit status 1).
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const std::string& otherwise) {
  if (!holds) throw InputError(otherwise);
}

}  // namespace convoy::base
