#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/plan/tools/self_test.hpp"
#include "core/runtime/discovery.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/json.hpp"

namespace convoy::launcher {
namespace {

using SelfTestRows = std::vector<plan::SelfTestRow>;

std::string device_kind_name(runtime::DeviceKind kind) {
  constexpr const char* names[] = {"gpu", "accelerator", "cpu"};
  return names[static_cast<int>(kind)];
}

// The instruction that the planner prefers.
std::string matrix_units_name(const runtime::Abilities& device) {
  if (device.has(runtime::MatrixInstruction::wgmma)) return "wgmma";
  if (device.matrix_instructions.empty()) return "none";
  return std::string(device.emulates_matrix_units ? "emulated " : "") + name_of(*device.matrix_instructions.begin());
}

std::string device_as_text(const runtime::FoundDevice& found) {
  const runtime::Abilities& a = found.abilities;
  return fmt::format(
      "{}: {} ({}, {})\n   {}, driver {}\n   {} compute units at {} MHz, work-groups of {}, vectors of {}, {} of local "
      "memory\n   {} of memory, {} in one buffer; fp64: {}; matrix units: {}",
      found.number, a.name, device_kind_name(a.kind), a.vendor, a.platform, a.driver, a.compute_units, a.clock_mhz,
      a.max_work_group, a.vector_width, base::format_bytes(a.local_bytes), base::format_bytes(a.global_bytes),
      base::format_bytes(a.max_allocation), a.fp64 ? "yes" : "no", matrix_units_name(a));
}

Json device_as_json(const runtime::FoundDevice& found) {
  const runtime::Abilities& a = found.abilities;
  return {{"number", found.number},
          {"name", a.name},
          {"kind", device_kind_name(a.kind)},
          {"vendor", a.vendor},
          {"platform", a.platform},
          {"driver", a.driver},
          {"compute_units", a.compute_units},
          {"clock_mhz", a.clock_mhz},
          {"max_work_group", a.max_work_group},
          {"vector_width", a.vector_width},
          {"local_bytes", a.local_bytes},
          {"global_bytes", a.global_bytes},
          {"max_allocation", a.max_allocation},
          {"fp64", a.fp64},
          {"matrix_units", matrix_units_name(a)}};
}

Json self_test_as_json(const SelfTestRows& rows) {
  Json json = Json::array();
  for (const plan::SelfTestRow& row : rows) {
    json.push_back({{"kernel", row.variant},
                    {"type", row.storage_type},
                    {"checks", row.checks},
                    {"error", row.worst_error},
                    {"faults", row.faults}});
  }
  return json;
}

void print_self_test_row(const plan::SelfTestRow& row) {
  print_line(fmt::format("   {:<6} {:<32} {:<4} {:>4} checks, error {:.1e}", row.faults.empty() ? "ok" : "FAILED",
                         row.variant, row.storage_type, row.checks, row.worst_error));
  for (const std::string& fault : row.faults) print_line("          " + fault);
}

SelfTestRows run_self_test(int number, const Arguments& arguments) {
  SelfTestRows rows;
  const plan::SelfTestOptions options{arguments.has("--thorough"), arguments.text("--only")};
  plan::self_test(runtime::open_devices({number}).front(), options, [&](const plan::SelfTestRow& row) {
    rows.push_back(row);
    if (!arguments.has("--json")) print_self_test_row(row);
  });
  return rows;
}

void conclude_self_test(const std::map<int, SelfTestRows>& rows_by_device, const Arguments& arguments) {
  std::vector<std::string> wrong;
  int checks = 0;
  for (const auto& [number, rows] : rows_by_device) {
    for (const plan::SelfTestRow& row : rows) {
      checks += row.checks;
      if (!row.faults.empty())
        wrong.push_back(fmt::format("{} in {} on device {}", row.variant, row.storage_type, number));
    }
  }
  if (!wrong.empty()) throw base::RunError("the self-test failed for " + base::join(wrong, ", "));
  if (checks == 0) {
    throw base::InputError(fmt::format("--only: no kernel or case has '{}' in its name", arguments.text("--only")));
  }
  if (!arguments.has("--json")) print_line(fmt::format("All {} checks passed", checks));
}

ExitStatus run_devices(const Arguments& arguments) {
  const bool json = arguments.has("--json");
  const bool tests = arguments.has("--self-test") || arguments.has("--thorough") || arguments.has("--only");
  if (tests && !json) print_line(fmt::format("Convoy {} self-test", base::version()));
  Json objects = Json::array();
  std::map<int, SelfTestRows> rows;
  for (const runtime::FoundDevice& found : runtime::find_devices()) {
    objects.push_back(device_as_json(found));
    if (!json) print_line(device_as_text(found));
    if (!tests) continue;
    rows[found.number] = run_self_test(found.number, arguments);
    objects.back()["self_test"] = self_test_as_json(rows[found.number]);
  }
  if (json) print_line(json_line(objects));
  if (tests) conclude_self_test(rows, arguments);
  return ExitStatus::done;
}

}  // namespace

Command devices_command() {
  return {"devices",
          "List the numbered devices and their abilities",
          "convoy devices --self-test",
          {{"--self-test", "Check every kernel against its reference kernel, and name any that computes wrongly",
            Takes::nothing},
           {"--thorough", "Self-test on every case and with every tuning", Takes::nothing},
           {"--only", "Self-test only where 'KERNEL TYPE CASE' holds this text", Takes::one, "TEXT"},
           json_option()},
          run_devices};
}

}  // namespace convoy::launcher
