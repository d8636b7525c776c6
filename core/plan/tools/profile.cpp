#include "core/plan/tools/profile.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/ir/ops/custom.hpp"

namespace convoy::plan {
namespace {

double seconds_of(const runtime::Event& event) {
  const auto [start, end] = event.start_and_end_ns();
  return 1e-9 * static_cast<double>(end - start);
}

// For one compute unit. Devices do not report this, so it is what is usual for their kind.
double flops_per_clock(const runtime::Abilities& device, bool on_matrix_units) {
  using enum runtime::MatrixInstruction;
  if (on_matrix_units && device.cpu_instructions.contains(runtime::CpuInstruction::amx)) return 1024;
  if (device.kind == runtime::DeviceKind::cpu) return 4.0 * device.vector_width;
  if (device.has(wgmma)) return on_matrix_units ? 4096 : 256;
  if (device.has(mma)) return on_matrix_units ? 2048 : 256;
  // A compute unit is a pair of AMD's RDNA units, and one of Intel's vector engines.
  if (on_matrix_units && (device.has(xmx8) || device.has(xmx16))) return device.has(xmx8) ? 256 : 512;
  if (on_matrix_units) return device.has(mfma) || device.has(wmma_gfx12) ? 2048 : 1024;
  return device.vendor.starts_with("Intel") ? 16 : 128;
}

double copy_bytes_per_second(const runtime::Device& device) {
  const runtime::Abilities& abilities = device.abilities();
  const size_t group_size = std::min(256, abilities.max_work_group), group_bytes = group_size * 4 * sizeof(float);
  const size_t room = std::min({uint64_t{512} << 20, abilities.max_allocation, abilities.global_bytes / 64});
  const size_t groups = std::max<size_t>(1, room / group_bytes), bytes = groups * group_bytes;
  const runtime::Queue queue = device.make_queue(true);
  const runtime::Buffer from = device.allocate(bytes), to = device.allocate(bytes);
  const runtime::Kernel copy =
      device.bind({.file = "check/copy.cl"}, "copy_vectors", {from, to}, {{groups, 1, 1}, {group_size, 1, 1}});
  queue.fill(from, 1);
  double fastest = 0;
  for (int run = 0; run < 4; ++run) {
    runtime::Event copied;
    queue.launch(copy, &copied);
    fastest = std::max(fastest, 2 * static_cast<double>(bytes) / seconds_of(copied));
  }
  return fastest;
}

void add_to(ProfileRow& sum, const ProfileRow& row) {
  sum.launches += row.launches;
  sum.seconds += row.seconds;
  sum.flops += row.flops;
  sum.bytes += row.bytes;
  sum.recipe_seconds += row.recipe_seconds;
  sum.floor_seconds += row.floor_seconds;
}

// Work arrives on a recipe's first launch, which often only packs or pads.
void credit_longest_launches(std::vector<ProfileRow>& rows) {
  for (auto first = rows.begin(), end = first; first != rows.end(); first = end) {
    end = std::find_if(first + 1, rows.end(), [](const ProfileRow& row) { return !row.work.empty(); });
    ProfileRow& longest =
        *std::max_element(first, end, [](const auto& a, const auto& b) { return a.seconds < b.seconds; });
    for (auto row = first; row != end; ++row) longest.recipe_seconds += row->seconds;
    std::swap(first->work, longest.work);
    std::swap(first->flops, longest.flops);
    std::swap(first->bytes, longest.bytes);
    std::swap(first->floor_seconds, longest.floor_seconds);
  }
}

}  // namespace

double Ceilings::floor_seconds(double flops, double bytes) const {
  return std::max(flops_per_second > 0 ? flops / flops_per_second : 0, bytes / bytes_per_second);
}

double peak_flops_per_second(const runtime::Abilities& device, base::DType storage_type, bool with_matrix_units) {
  const double per_clock = flops_per_clock(device, with_matrix_units && device.multiplies(storage_type));
  return 1e6 * device.clock_mhz * device.compute_units * per_clock;
}

Ceilings find_ceilings(const runtime::Device& device, base::DType storage_type, bool with_matrix_units) {
  return {peak_flops_per_second(device.abilities(), storage_type, with_matrix_units), copy_bytes_per_second(device)};
}

std::vector<ProfileRow> Profile::by_kernel() const {
  std::map<std::pair<std::string, std::string>, ProfileRow> sums;
  for (const ProfileRow& row : launches) {
    const ProfileRow empty{.variant = row.variant, .kernel = row.kernel, .launches = 0};
    add_to(sums.try_emplace({row.variant, row.kernel}, empty).first->second, row);
  }
  std::vector<ProfileRow> rows;
  for (const auto& entry : sums) rows.push_back(entry.second);
  std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
  return rows;
}

ProfileRow Profile::total() const {
  ProfileRow sum{.launches = 0};
  for (const ProfileRow& row : launches) add_to(sum, row);
  return sum;
}

Profile make_profile(const std::vector<std::vector<LaunchRecord>>& steps, const Ceilings& ceilings) {
  Profile profile{ceilings};
  for (size_t index = 0; index < steps.back().size(); ++index) {
    std::vector<double> times;
    for (const auto& step : steps) {
      if (step.size() == steps.back().size()) times.push_back(seconds_of(step[index].event));
    }
    std::sort(times.begin(), times.end());
    const double median = times[times.size() / 2];
    const LaunchRecord& record = steps.back()[index];
    profile.launches.push_back({record.layer, record.variant, record.kernel, record.work, 1, median, record.flops,
                                record.bytes, 0, ceilings.floor_seconds(record.flops, record.bytes)});
  }
  credit_longest_launches(profile.launches);
  return profile;
}

std::map<std::string, double> reference_shares(const std::vector<std::pair<runtime::Device, Executable>>& plans) {
  std::map<std::string, double> shares;
  double total = 0;
  for (const auto& [device, plan] : plans) {
    // A user's own kernel has no faster one to wish for.
    std::set<std::string_view> names;
    for (const ir::Op& op : plan.graph().ops) {
      if (op.as<ir::Custom>() == nullptr) names.insert(op.plain_name());
    }
    const runtime::Queue queue = device.make_queue(true);
    std::vector<LaunchRecord> records;
    plan.enqueue_all(queue, &records);
    queue.finish();
    for (const LaunchRecord& record : records) {
      total += seconds_of(record.event);
      if (names.contains(record.variant)) shares[record.variant] += seconds_of(record.event);
    }
  }
  for (auto& [name, share] : shares) share = total > 0 ? share / total : 0;
  return shares;
}

}  // namespace convoy::plan
