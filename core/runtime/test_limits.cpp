#include "core/runtime/test_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>
#include <sstream>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/runtime/matrix_units.hpp"

namespace convoy::runtime {
namespace {

MatrixInstruction emulated_instruction(const std::string& text) {
  using enum MatrixInstruction;
  if (text == "1") return emulated;
  std::vector<std::string> names{"1"};
  for (const MatrixInstruction instruction : {mfma, wmma, wmma_gfx12, xmx8, xmx16}) {
    if (text == names.emplace_back(name_of(instruction))) return instruction;
  }
  throw base::InputError(
      fmt::format("CONVOY_TEST_DEVICE: emulated_tile must be one of {}, not '{}'", base::join(names, ", "), text));
}

void set_limit(TestLimits& limits, const std::string& name, const std::string& text) {
  if (name == "only") {
    limits.only = base::lower_case(text);
    return;
  }
  if (name == "emulated_tile") {
    limits.emulated_tile = emulated_instruction(text);
    return;
  }
  const std::map<std::string, std::optional<uint64_t>*> numbers{{"work_group", &limits.work_group},
                                                                {"local_bytes", &limits.local_bytes},
                                                                {"max_allocation", &limits.max_allocation},
                                                                {"global_bytes", &limits.global_bytes},
                                                                {"as_gpu", &limits.as_gpu},
                                                                {"nvidia_sm", &limits.nvidia_sm},
                                                                {"own_context", &limits.own_context},
                                                                {"vector_width", &limits.vector_width},
                                                                {"emulated_amx", &limits.emulated_amx},
                                                                {"lose_after", &limits.lose_after}};
  if (!numbers.contains(name)) {
    std::vector<std::string> names{"only", "emulated_tile"};
    for (const auto& number : numbers) names.push_back(number.first);
    throw base::InputError(fmt::format("CONVOY_TEST_DEVICE: unknown limit '{}'; {}", name, base::suggest(name, names)));
  }
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value == 0) {
    throw base::InputError(fmt::format("CONVOY_TEST_DEVICE: {} must be a whole number above 0, not '{}'", name, text));
  }
  *numbers.at(name) = value;
}

template <typename T>
void cap(T& ability, const std::optional<uint64_t>& limit) {
  if (limit) ability = static_cast<T>(std::min<uint64_t>(ability, *limit));
}

}  // namespace

TestLimits TestLimits::from_environment() {
  const char* variable = std::getenv("CONVOY_TEST_DEVICE");
  std::istringstream settings(variable != nullptr ? variable : "");
  TestLimits limits;
  for (std::string setting; std::getline(settings, setting, ',');) {
    const size_t equals = setting.find('=');
    if (setting.empty()) continue;
    set_limit(limits, setting.substr(0, equals), equals == std::string::npos ? "" : setting.substr(equals + 1));
  }
  return limits;
}

bool TestLimits::shows(const Abilities& device) const {
  return base::lower_case(device.platform + "\n" + device.name).find(only) != std::string::npos;
}

Abilities TestLimits::applied_to(Abilities device) const {
  cap(device.max_work_group, work_group);
  cap(device.local_bytes, local_bytes);
  cap(device.global_bytes, global_bytes);
  cap(device.max_allocation, global_bytes);
  cap(device.max_allocation, max_allocation);
  if (vector_width) device.vector_width = static_cast<int>(*vector_width);
  if (nvidia_sm && is_nvidia(device)) {
    device.matrix_instructions.clear();
    note_nvidia_units(device, static_cast<int>(*nvidia_sm / 10), static_cast<int>(*nvidia_sm % 10));
  }
  if (device.vector_width < 16) device.cpu_instructions.clear();
  if (emulated_amx) device.cpu_instructions = {CpuInstruction::emulated_amx};
  // Matrix units imply large work-groups and more local memory than the driver reports.
  if (work_group || local_bytes) device.matrix_instructions.clear();
  if (emulated_tile) {
    device.matrix_instructions = {*emulated_tile};
    device.emulates_matrix_units = *emulated_tile != MatrixInstruction::emulated;
  }
  if (as_gpu) device.kind = DeviceKind::gpu;
  return device;
}

}  // namespace convoy::runtime
