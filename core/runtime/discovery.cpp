#include "core/runtime/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/runtime/core_share.hpp"
#include "core/runtime/cpu_instructions.hpp"
#include "core/runtime/matrix_units.hpp"
#include "core/runtime/opencl.hpp"
#include "core/runtime/test_limits.hpp"

namespace convoy::runtime {
namespace {

struct Listed {
  FoundDevice found;
  cl::Device device;
  cl_platform_id platform;
};

// Never destroyed, since drivers may be gone by then.
struct Registry {
  std::mutex mutex;  // also held while listing: some drivers' start-up is not safe from several threads
  // PoCL goes on using a sub-device after its release, so each partition is made once and kept.
  std::map<std::pair<cl_device_id, int>, std::vector<cl::Device>> partitions;
  std::map<std::pair<std::vector<cl_device_id>, size_t>, std::weak_ptr<Context>> contexts;  // by devices and copy
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

std::string trimmed(const std::string& text) {
  const std::string padding(" \t\n\0", 4);
  const size_t first = text.find_first_not_of(padding);
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

bool has_extension(const cl::Device& device, const std::string& name) {
  return (trimmed(device.getInfo<CL_DEVICE_EXTENSIONS>()) + " ").find(name + " ") != std::string::npos;
}

// Zeros where the driver has no answer.
template <typename T>
T extension_info(const cl::Device& device, cl_device_info name) {
  T value{};
  return clGetDeviceInfo(device(), name, sizeof value, &value, nullptr) == CL_SUCCESS ? value : T{};
}

void find_matrix_units(const cl::Device& device, Abilities& abilities) {
  constexpr cl_device_info sub_group_sizes_intel = 0x4108;
  if (is_nvidia(abilities)) {
    note_nvidia_units(abilities, extension_info<cl_int>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
                      extension_info<cl_int>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
  } else if (has_extension(device, "cl_intel_subgroup_matrix_multiply_accumulate")) {
    note_intel_units(abilities, extension_info<std::array<size_t, 8>>(device, sub_group_sizes_intel));
  } else {
    note_amd_units(abilities);
  }
}

DeviceKind kind_of(cl_device_type type) {
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return DeviceKind::gpu;
  return (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceKind::cpu : DeviceKind::accelerator;
}

Abilities abilities_of(const cl::Platform& platform, const cl::Device& device) {
  Abilities abilities{
      .name = trimmed(device.getInfo<CL_DEVICE_NAME>()),
      .vendor = trimmed(device.getInfo<CL_DEVICE_VENDOR>()),
      .platform = trimmed(platform.getInfo<CL_PLATFORM_NAME>()),
      .driver = trimmed(device.getInfo<CL_DRIVER_VERSION>()),
      .kind = kind_of(device.getInfo<CL_DEVICE_TYPE>()),
      .compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      .clock_mhz = static_cast<int>(device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>()),
      .max_work_group = static_cast<int>(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()),
      .vector_width = static_cast<int>(device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>()),
      .local_bytes = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(),
      .global_bytes = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(),
      .max_allocation = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(),
      .sub_buffer_alignment = std::max<uint64_t>(128, device.getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 8),
      .fp64 = has_extension(device, "cl_khr_fp64"),
      .shares_host_memory = extension_info<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE};
  find_matrix_units(device, abilities);
  abilities.cpu_instructions = cpu_instructions_of(abilities);
  return abilities;
}

// ROCm has neither of the standard extensions. Its answer lacks the PCI domain.
std::string amd_pci_address(const cl::Device& device) {
  struct Topology {
    cl_uint type;
    cl_uchar unused[17], bus, device, function;
  };
  constexpr cl_device_info topology_amd = 0x4037;
  constexpr cl_uint pci_express = 1;
  const auto place = extension_info<Topology>(device, topology_amd);
  return place.type == pci_express ? fmt::format("0000:{:02x}:{:02x}.{:x}", place.bus, place.device, place.function)
                                   : "";
}

// ROCm puts a buffer that does not fit in host memory without a word, so what others have taken must be known before.
std::optional<uint64_t> free_bytes_of(const cl::Device& device) {
  constexpr cl_device_info free_memory_amd = 0x4039;
  const size_t kibibytes = extension_info<std::array<size_t, 2>>(device, free_memory_amd)[0];
  return kibibytes > 0 ? std::optional(uint64_t{kibibytes} << 10) : std::nullopt;
}

bool is_outdated(const cl::Device& device) {
  const std::string version = device.getInfo<CL_DEVICE_VERSION>();
  return version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1");
}

// The PCI address comes first: two drivers of one card agree on it, and may not on a UUID. The slices of an NVIDIA
// card share an address, though, and differ in UUID.
std::string hardware_id_of(const cl::Device& device, const Abilities& abilities) {
  const bool has_uuid = has_extension(device, "cl_khr_device_uuid");
  if (has_extension(device, "cl_khr_pci_bus_info") && !(has_uuid && is_nvidia(abilities))) {
    const auto address = extension_info<std::array<cl_uint, 4>>(device, CL_DEVICE_PCI_BUS_INFO_KHR);
    if (address != decltype(address){}) {
      return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", address[0], address[1], address[2], address[3]);
    }
  }
  if (!has_uuid) return amd_pci_address(device);
  std::string id;
  for (const cl_uchar byte : extension_info<std::array<cl_uchar, CL_UUID_SIZE_KHR>>(device, CL_DEVICE_UUID_KHR)) {
    id += fmt::format("{:02x}", byte);
  }
  return id.find_first_not_of('0') == std::string::npos ? "" : id;
}

void list_platform(const cl::Platform& platform, const TestLimits& limits, std::vector<Listed>& listed) {
  std::vector<cl::Device> devices;
  platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
  std::map<std::string, int> times_seen;
  for (const cl::Device& device : devices) {
    if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) continue;
    if (device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE) continue;
    const Abilities abilities = abilities_of(platform, device);
    if (!limits.shows(abilities)) continue;
    std::string id = hardware_id_of(device, abilities);
    // A platform lists each card once, so two at one address lie in different PCI domains.
    if (!id.empty() && times_seen[id]++ > 0) id += fmt::format(" ({})", times_seen[id]);
    listed.push_back(
        {{0, limits.applied_to(abilities), id, is_outdated(device), free_bytes_of(device)}, device, platform()});
  }
}

std::vector<Listed> list_devices(const TestLimits& limits) {
  std::vector<cl::Platform> platforms;
  cl_uint platform_count = 0;
  if (clGetPlatformIDs(0, nullptr, &platform_count) == CL_SUCCESS && platform_count > 0) cl::Platform::get(&platforms);
  std::vector<Listed> listed;
  for (const cl::Platform& platform : platforms) {
    try {
      list_platform(platform, limits, listed);
    } catch (const cl::Error&) {
      // A driver without its hardware must not hide the others.
    }
  }
  if (listed.empty()) {
    throw base::InputError(fmt::format(
        "no OpenCL {} was found; install your GPU's OpenCL driver, or PoCL for the CPU (apt install pocl-opencl-icd). "
        "Drivers are listed in /etc/OpenCL/vendors, and `clinfo` shows which of them work. PoCL also needs a cache "
        "folder that it can write (POCL_CACHE_DIR)",
        platforms.empty() ? "platform" : "device"));
  }
  std::stable_sort(listed.begin(), listed.end(),
                   [](const Listed& a, const Listed& b) { return a.found.abilities.kind < b.found.abilities.kind; });
  for (size_t i = 0; i < listed.size(); ++i) listed[i].found.number = static_cast<int>(i);
  return listed;
}

// Empty if the device cannot be partitioned so.
const std::vector<cl::Device>& partition(cl::Device device, int units_each) {
  const auto [entry, is_new] = registry().partitions.try_emplace({device(), units_each});
  const cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY, units_each, 0};
  try {
    if (is_new) device.createSubDevices(equally, &entry->second);
  } catch (const cl::Error&) {
    entry->second.clear();
  }
  return entry->second;
}

std::vector<Listed> parts_of(const Listed& whole, const DeviceShare& share) {
  std::vector<Listed> parts(share.split, whole);
  const Abilities& abilities = whole.found.abilities;
  if (abilities.kind != DeviceKind::cpu) return parts;
  const CoreShare cores = share_cores(abilities.compute_units, HostCores::of_this_process(), share);
  if (cores.units_each == abilities.compute_units) return parts;
  const std::vector<cl::Device>& sub_devices = partition(whole.device, cores.units_each);
  for (size_t i = 0; i < parts.size() && !sub_devices.empty(); ++i) {
    parts[i].device = sub_devices[cores.parts[i] % sub_devices.size()];
    parts[i].found.abilities.compute_units = cores.units_each;
  }
  return parts;
}

std::shared_ptr<Context> context_for(cl_platform_id platform, const std::vector<Listed>& parts, size_t copy) {
  std::vector<cl_device_id> ids;
  std::vector<cl::Device> devices;
  for (const Listed& part : parts) {
    if (part.platform != platform || std::find(ids.begin(), ids.end(), part.device()) != ids.end()) continue;
    ids.push_back(part.device());
    devices.push_back(part.device);
  }
  std::shared_ptr<Context> context = registry().contexts[{ids, copy}].lock();
  if (context) return context;
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform),
                                              0};
  context = std::make_shared<Context>();
  context->context = cl::Context(devices, properties);
  registry().contexts[{ids, copy}] = context;
  return context;
}

std::vector<Listed> chosen_parts(const std::vector<Listed>& listed, const std::vector<int>& numbers,
                                 const DeviceShare& share) {
  std::vector<Listed> parts;
  for (const int number : numbers) {
    if (number < 0 || number >= std::ssize(listed)) {
      throw base::InputError(fmt::format(
          "there is no device {}: the numbers here run from 0 to {}; see `convoy devices`", number, listed.size() - 1));
    }
    for (Listed& part : parts_of(listed[number], share)) parts.push_back(std::move(part));
  }
  return parts;
}

}  // namespace

std::vector<FoundDevice> find_devices() {
  const std::lock_guard lock(registry().mutex);
  return translating_errors([] {
    std::vector<FoundDevice> found;
    for (const Listed& listed : list_devices(TestLimits::from_environment())) found.push_back(listed.found);
    return found;
  });
}

std::vector<Device> open_devices(const std::vector<int>& numbers, const DeviceShare& share) {
  const TestLimits limits = TestLimits::from_environment();
  const std::lock_guard lock(registry().mutex);
  return translating_errors([&] {
    const std::vector<Listed> parts = chosen_parts(list_devices(limits), numbers, share);
    std::vector<Device> devices;
    for (const Listed& part : parts) {
      const bool apart = limits.own_context || share.own_contexts;
      const auto context = context_for(part.platform, apart ? std::vector{part} : parts, apart ? devices.size() : 0);
      Device::State state{context, part.device, part.found.abilities, part.found.number};
      // PoCL can abort when three or more devices run one compiled kernel at once.
      if (is_pocl(state.abilities) && parts.size() > 2) state.program_copy = static_cast<int>(devices.size());
      if (limits.lose_after) state.launches_left = std::make_shared<std::atomic<int64_t>>(*limits.lose_after);
      devices.push_back({std::make_shared<Device::State>(std::move(state))});
    }
    return devices;
  });
}

}  // namespace convoy::runtime
