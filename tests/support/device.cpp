#include "tests/support/device.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/runtime/discovery.hpp"

namespace convoy::testing {

// Neither is destroyed, since the driver may be gone by then.
const runtime::Device& test_device() {
  static const auto* const device = new runtime::Device(runtime::open_devices({0}).front());
  return *device;
}

const runtime::Queue& test_queue() {
  static const auto* const queue = new runtime::Queue(test_device().make_queue());
  return *queue;
}

runtime::Device limited_test_device(const std::string& limits) {
  test_device();  // keeps the context, and so the built kernels
  const ScopedVariable variable("CONVOY_TEST_DEVICE", extended_variable("CONVOY_TEST_DEVICE", ',', limits));
  return runtime::open_devices({0}).front();
}

std::optional<Environment> two_whole_devices() {
  const auto is_pocl = [](const runtime::FoundDevice& found) { return runtime::is_pocl(found.abilities); };
  if (std::ranges::none_of(runtime::find_devices(), is_pocl)) return std::nullopt;
  return Environment{{"POCL_DEVICES", "pthread pthread"},
                     {"CONVOY_TEST_DEVICE", extended_variable("CONVOY_TEST_DEVICE", ',', "only=portable")}};
}

std::string extended_variable(const std::string& name, char separator, const std::string& more) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value + (separator + more) : more;
}

ScopedVariable::ScopedVariable(std::string name, const std::string& value) : name_(std::move(name)) {
  if (const char* old_value = std::getenv(name_.c_str())) old_value_ = old_value;
  setenv(name_.c_str(), value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  if (old_value_) {
    setenv(name_.c_str(), old_value_->c_str(), 1);
  } else {
    unsetenv(name_.c_str());
  }
}

}  // namespace convoy::testing
