#include "parallel/setup/topology.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/runtime/core_share.hpp"
#include "parallel/comm/environment.hpp"
#include "parallel/comm/shared_memory.hpp"
#include "parallel/setup/device_choice.hpp"

namespace convoy::parallel {
namespace {

using nlohmann::json;

std::vector<json> gather_json(Communicator& communicator, const json& mine) {
  std::vector<json> all;
  for (const std::string& text : communicator.gather_all(mine.dump(-1, ' ', false, json::error_handler_t::replace))) {
    all.push_back(json::parse(text));
  }
  return all;
}

bool is_bound_to_one_core(const runtime::HostCores& cores) {
  int hyperthreads = 0;
  std::ifstream("/sys/devices/system/cpu/smt/active") >> hyperthreads;
  const bool launched = under_launcher() || std::getenv("SLURM_STEP_ID") != nullptr;
  return launched && cores.own <= 1 + hyperthreads && cores.own < sysconf(_SC_NPROCESSORS_ONLN);
}

// Lanes mostly wait, so a GPU's rank has more of them than it may have cores. On a CPU they take cores from backward,
// so there is one for each core but one.
int lanes_here(const runtime::HostCores& cores, const std::vector<Claim>& claims, int rank) {
  const int most_lanes = std::max(4, static_cast<int>(claims[rank].keys.size()));
  if (std::ranges::count(claims[rank].keys, "cpu") == 0) return most_lanes;
  const auto is_here = [&](const Claim& claim) { return claim.host == claims[rank].host; };
  const auto ranks_here = static_cast<int>(std::count_if(claims.begin(), claims.end(), is_here));
  return std::clamp(std::min(cores.own, cores.launcher / ranks_here) - 1, 1, most_lanes);
}

// mpirun probes OpenCL, and NVIDIA's loader then cuts OCL_ICD_FILENAMES at its first colon for the ranks to inherit.
std::string hidden_gpu_advice() {
  std::error_code unknown;
  const bool gpu_expected =
      std::getenv("OCL_ICD_FILENAMES") != nullptr || std::filesystem::exists("/dev/nvidiactl", unknown);
  if (!started_by_open_mpi() || !gpu_expected) return {};
  return "; if `convoy devices` lists one, mpirun has hidden it: start the job as HWLOC_COMPONENTS=-opencl mpirun ...";
}

std::vector<runtime::FoundDevice> eligible_here(const config::ParallelSpec& spec) {
  const std::vector<runtime::FoundDevice> found = runtime::find_devices();
  try {
    return eligible_devices(found, spec);
  } catch (const base::InputError& error) {
    throw base::InputError(error.what() + (spec.devices == config::DeviceChoice::cpu ? "" : hidden_gpu_advice()));
  }
}

std::vector<Claim> settle_claims(const std::vector<runtime::FoundDevice>& eligible, const config::ParallelSpec& spec,
                                 Communicator& communicator) {
  std::vector<std::string> keys;
  for (const runtime::FoundDevice& device : eligible) keys.push_back(hardware_key(device));
  std::vector<Claim> claims;
  for (const json& claim :
       gather_json(communicator, {host_name(), keys, spec.devices == config::DeviceChoice::listed})) {
    claims.push_back({claim[0].get<std::string>(), claim[1].get<std::vector<std::string>>(), claim[2].get<bool>()});
  }
  return share_out(std::move(claims), base::ceil_div(spec.pipeline_stages, spec.split));
}

// Among the first `ranks` ranks, those on `host` that took the hardware; with `each_time`, how often they took it.
int count_users(const std::vector<Claim>& claims, size_t ranks, const std::string& host, const std::string& key,
                bool each_time) {
  int users = 0;
  for (const Claim& claim : std::span(claims).first(ranks)) {
    const auto times = claim.host == host ? std::count(claim.keys.begin(), claim.keys.end(), key) : 0;
    users += static_cast<int>(each_time ? times : std::min<int64_t>(times, 1));
  }
  return users;
}

struct OpenedDevice {
  AssignedDevice assigned;
  int number = 0;
};

std::vector<OpenedDevice> open_claimed(std::vector<runtime::FoundDevice> devices, const std::vector<Claim>& claims,
                                       int rank, const config::ParallelSpec& spec) {
  const int split = spec.split;
  const Claim& mine = claims[rank];
  std::erase_if(devices, [&](const runtime::FoundDevice& device) {
    return std::count(mine.keys.begin(), mine.keys.end(), hardware_key(device)) == 0;
  });
  std::vector<int> numbers;
  runtime::DeviceShare share{.split = split, .own_contexts = needs_own_contexts(devices, spec.context)};
  for (const runtime::FoundDevice& device : devices) {
    numbers.push_back(device.number);
    if (device.abilities.kind != runtime::DeviceKind::cpu) continue;
    share.sharer = count_users(claims, rank, mine.host, hardware_key(device), false);
    share.sharers = count_users(claims, claims.size(), mine.host, hardware_key(device), false);
  }
  std::vector<OpenedDevice> opened;
  for (const runtime::Device& device : runtime::open_devices(numbers, share)) {
    const runtime::FoundDevice& whole = devices[opened.size() / split];
    const int users = split * count_users(claims, claims.size(), mine.host, hardware_key(whole), true);
    opened.push_back({{device, usable_bytes(whole) / users, whole.hardware_id}, whole.number});
  }
  return opened;
}

void require_whole_pipelines(const std::vector<OpenedDevice>& devices, int stages) {
  if (devices.size() % stages != 0) {
    throw base::InputError(
        fmt::format("parallel.pipeline_stages: a rank's {} device(s) cannot be cut into pipelines of {}; change it, "
                    "parallel.devices or parallel.split",
                    devices.size(), stages));
  }
}

json describe_devices(const std::vector<OpenedDevice>& devices) {
  json described = json::array();
  for (const OpenedDevice& opened : devices) {
    const runtime::Abilities& abilities = opened.assigned.device.abilities();
    described.push_back({{"number", opened.number},
                         {"name", abilities.name},
                         {"kind", fmt::format("{} ({})", abilities.name, abilities.platform)},
                         {"driver", abilities.platform + " " + abilities.driver},
                         {"units", abilities.compute_units},
                         {"matrix_units", abilities.multiplies(base::DType::bf16)},
                         {"alignment", abilities.sub_buffer_alignment},
                         {"max_allocation", abilities.max_allocation}});
  }
  return described;
}

void add_rank(Topology& topology, const std::string& host, const json& devices, size_t stages) {
  const int rank = static_cast<int>(topology.replicas_of_rank.size());
  topology.replicas_of_rank.push_back(static_cast<int>(devices.size() / stages));
  for (size_t i = 0; i < devices.size(); ++i) {
    const json& device = devices[i];
    if (i % stages == 0) {
      topology.places.push_back({rank, host, "", device["number"].get<int>(), 0, device["driver"].get<std::string>()});
      topology.kinds_of_replica.emplace_back();
    }
    ReplicaPlace& place = topology.places.back();
    place.device += (i % stages == 0 ? "" : " + ") + device["name"].get<std::string>();
    place.compute_units += device["units"].get<int>();
    std::vector<std::string>& kinds = topology.device_kinds;
    const auto kind = device["kind"].get<std::string>();
    topology.kinds_of_replica.back() += kind;
    if (std::count(kinds.begin(), kinds.end(), kind) == 0) kinds.push_back(kind);
    topology.all_have_matrix_units &= device["matrix_units"].get<bool>();
    topology.sub_buffer_alignment = std::max(topology.sub_buffer_alignment, device["alignment"].get<uint64_t>());
    topology.max_allocation = std::min(topology.max_allocation, device["max_allocation"].get<uint64_t>());
  }
}

// Says a field's text once for all the ranks that report it.
void log_once(const std::vector<json>& ranks, const std::string& field, const base::Log& log) {
  const auto reports = [&](const json& rank) { return !rank[field].get<std::string>().empty(); };
  const auto first = std::find_if(ranks.begin(), ranks.end(), reports);
  if (first == ranks.end()) return;
  const auto count = std::count_if(ranks.begin(), ranks.end(), reports);
  std::string who = name_rank(static_cast<int>(first - ranks.begin()), (*first)["host"].get<std::string>());
  if (count > 1) who += fmt::format(" and {} more", count - 1);
  log.notice((ranks.size() > 1 ? who + ": " : "") + (*first)[field].get<std::string>());
}

}  // namespace

std::vector<int> Topology::host_of_replica() const {
  std::vector<int> hosts;
  for (const ReplicaPlace& place : places) hosts.push_back(host_of_rank[place.rank]);
  return hosts;
}

Topology place_replicas(const config::ParallelSpec& spec, Communicator& communicator, const base::Log& log) {
  std::vector<runtime::FoundDevice> eligible;
  on_every_rank(communicator, [&] { eligible = eligible_here(spec); });
  const std::vector<Claim> claims = settle_claims(eligible, spec, communicator);
  std::vector<OpenedDevice> devices;
  on_every_rank(communicator, [&] {
    devices = open_claimed(eligible, claims, communicator.rank(), spec);
    require_whole_pipelines(devices, spec.pipeline_stages);
  });

  const auto cores = runtime::HostCores::of_this_process();
  const bool fell_back =
      spec.devices == config::DeviceChoice::automatic && eligible.front().abilities.kind == runtime::DeviceKind::cpu;
  const std::string binding =
      "bound to one core, which loading, communication and any CPU device must share; use mpirun --bind-to none, or "
      "srun --cpus-per-task";
  const std::vector<json> ranks = gather_json(
      communicator, {{"host", host_name()},
                     {"devices", describe_devices(devices)},
                     {"fallback", fell_back ? "no GPU was found, so the CPU is used" + hidden_gpu_advice() : ""},
                     {"binding", is_bound_to_one_core(cores) ? binding : ""},
                     {"lanes", lanes_here(cores, claims, communicator.rank())}});

  Topology topology;
  for (size_t i = 0; i < devices.size(); ++i) {
    if (i % spec.pipeline_stages == 0) topology.devices.emplace_back();
    topology.devices.back().push_back(devices[i].assigned);
  }
  for (const json& rank : ranks) {
    if (std::ssize(topology.replicas_of_rank) == communicator.rank()) topology.first_replica = topology.replicas();
    add_rank(topology, rank["host"].get<std::string>(), rank["devices"], spec.pipeline_stages);
    topology.lanes = std::min(topology.lanes, rank["lanes"].get<int>());
  }
  topology.host_of_rank = find_hosts(communicator, log);
  // A lane that waits for the network sleeps, so a second one keeps the host busy on any number of cores.
  if (topology.hosts() > 1) topology.lanes = std::max(topology.lanes, 2);
  if (communicator.rank() == 0) {
    log_once(ranks, "fallback", log);
    log_once(ranks, "binding", log);
  }
  return topology;
}

}  // namespace convoy::parallel
