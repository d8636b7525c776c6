// Two ways to look at the base::InputError that a call throws.
#pragma once

#include <gmock/gmock.h>

#include "core/base/error.hpp"

namespace convoy::testing {

inline auto refuses(const std::string& words) {
  return ::testing::ThrowsMessage<base::InputError>(::testing::HasSubstr(words));
}

// The message, or "accepted".
inline std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const base::InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace convoy::testing
