#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/runtime/device.hpp"

namespace convoy::testing {

// Device 0, opened once, so that a program's tests share built kernels. CONVOY_TEST_DEVICE picks another or caps its
// abilities; see core/runtime/test_limits.hpp.
const runtime::Device& test_device();
const runtime::Queue& test_queue();

// The same device under further limits, as "work_group=64,local_bytes=16384".
runtime::Device limited_test_device(const std::string& limits);

using Environment = std::map<std::string, std::string>;

// Gives a program two of PoCL's devices and no other. None without PoCL: no other driver lists one CPU twice.
std::optional<Environment> two_whole_devices();

// An environment variable's list with one more item.
std::string extended_variable(const std::string& name, char separator, const std::string& more);

// Sets an environment variable for this process and those that it starts, and puts the old value back.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> old_value_;
};

template <typename T>
runtime::Buffer upload(const std::vector<T>& values) {
  runtime::Buffer buffer = test_device().allocate(values.size() * sizeof(T));
  test_queue().write_and_wait(buffer, 0, std::as_bytes(std::span(values)));
  return buffer;
}

template <typename T>
std::vector<T> download(const runtime::Buffer& buffer) {
  std::vector<T> values(buffer.size() / sizeof(T));
  test_queue().read_and_wait(buffer, 0, std::as_writable_bytes(std::span(values)));
  return values;
}

}  // namespace convoy::testing
