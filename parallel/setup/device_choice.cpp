#include "parallel/setup/device_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace convoy::parallel {
namespace {

using FoundDevices = std::vector<runtime::FoundDevice>;

FoundDevices listed_devices(const FoundDevices& found, const std::vector<int>& numbers) {
  FoundDevices listed;
  for (const int number : numbers) {
    if (number < 0 || number >= std::ssize(found)) {
      throw base::InputError(
          fmt::format("parallel.devices: there is no device {}; the numbers run from 0 to {} (see `convoy devices`)",
                      number, found.size() - 1));
    }
    listed.push_back(found[number]);
  }
  if (listed.empty()) throw base::InputError("parallel.devices: the list is empty; name a device, or use auto");
  return listed;
}

FoundDevices distinct_gpus(const FoundDevices& found) {
  FoundDevices gpus;
  for (const runtime::FoundDevice& device : found) {
    const auto same = [&](const runtime::FoundDevice& other) { return hardware_key(other) == hardware_key(device); };
    if (device.abilities.kind != runtime::DeviceKind::cpu && !device.is_outdated &&
        std::none_of(gpus.begin(), gpus.end(), same)) {
      gpus.push_back(device);
    }
  }
  // Every step would wait for an integrated GPU.
  const auto is_integrated = [](const runtime::FoundDevice& gpu) { return gpu.abilities.shares_host_memory; };
  if (!std::ranges::all_of(gpus, is_integrated)) std::erase_if(gpus, is_integrated);
  return gpus;
}

}  // namespace

std::string hardware_key(const runtime::FoundDevice& device) {
  if (device.abilities.kind == runtime::DeviceKind::cpu) return "cpu";
  return device.hardware_id.empty() ? fmt::format("{} {}", device.abilities.name, device.number) : device.hardware_id;
}

FoundDevices eligible_devices(const FoundDevices& found, const config::ParallelSpec& spec) {
  using config::DeviceChoice;
  if (spec.devices == DeviceChoice::listed) return listed_devices(found, spec.device_numbers);
  if (FoundDevices gpus = distinct_gpus(found); spec.devices != DeviceChoice::cpu && !gpus.empty()) return gpus;
  if (spec.devices == DeviceChoice::gpu) {
    throw base::InputError(
        "parallel.devices: no GPU was found; install its OpenCL driver (see `convoy devices`), or use auto or cpu");
  }
  // Two platforms' CPU devices are the same cores.
  for (const runtime::FoundDevice& device : found) {
    if (device.abilities.kind == runtime::DeviceKind::cpu) return {device};
  }
  throw base::InputError("parallel.devices: no CPU device was found; install PoCL (pocl-opencl-icd), or use auto");
}

bool needs_own_contexts(const FoundDevices& devices, config::ContextSharing sharing) {
  if (sharing != config::ContextSharing::automatic) return sharing == config::ContextSharing::per_device;
  // NVIDIA's driver is reported to serialise the GPUs of a context.
  return std::ranges::count_if(devices, [](const auto& device) { return runtime::is_nvidia(device.abilities); }) > 1;
}

uint64_t usable_bytes(const runtime::FoundDevice& device) {
  return std::min(device.abilities.global_bytes, device.free_bytes.value_or(UINT64_MAX));
}

std::vector<Claim> share_out(std::vector<Claim> claims, size_t least) {
  std::vector<std::vector<std::string>> taken(claims.size());
  std::map<std::pair<std::string, std::string>, int> users;
  const auto take = [&](size_t rank, const std::string& key) {
    taken[rank].push_back(key);
    ++users[{claims[rank].host, key}];
  };
  // Those with the least choice choose first.
  std::vector<size_t> choosers;
  for (size_t rank = 0; rank < claims.size(); ++rank) {
    if (!claims[rank].wants_all) choosers.push_back(rank);
    for (const std::string& key : claims[rank].wants_all ? claims[rank].keys : std::vector<std::string>{}) {
      take(rank, key);
    }
  }
  std::stable_sort(choosers.begin(), choosers.end(),
                   [&](size_t a, size_t b) { return claims[a].keys.size() < claims[b].keys.size(); });
  for (bool any_taken = true; any_taken;) {
    any_taken = false;
    for (const size_t rank : choosers) {
      std::vector<std::string>& keys = claims[rank].keys;
      const auto load = [&](const std::string& key) { return users[{claims[rank].host, key}]; };
      const auto best = std::min_element(keys.begin(), keys.end(), [&](auto& a, auto& b) { return load(a) < load(b); });
      if (best == keys.end() || (taken[rank].size() >= least && load(*best) > 0)) continue;
      take(rank, *best);
      keys.erase(best);
      any_taken = true;
    }
  }
  for (size_t rank = 0; rank < claims.size(); ++rank) claims[rank].keys = std::move(taken[rank]);
  return claims;
}

}  // namespace convoy::parallel
