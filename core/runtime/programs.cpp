#include <fmt/core.h>

#include <thread>

#include "core/runtime/disk_cache.hpp"
#include "core/runtime/opencl.hpp"
#include "core/runtime/pocl_cache.hpp"
#include "core/runtime/ptx/target.hpp"

namespace convoy::runtime {
namespace {

constexpr std::string_view program_shelf = "programs";
constexpr int edits_version = 2;  // of the edits to PTX, which the cached binaries have had

std::string build_options(const Device::State& device, const ProgramSource& source) {
  std::string options = "-cl-std=CL1.2 -w";  // some compilers count their warnings on standard error
  if (source.exact_division &&
      (device.device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  if (source.large_register_file) options += " -cl-intel-256-GRF-per-thread";
  if (device.program_copy > 0) options += fmt::format(" -DPROGRAM_COPY={}", device.program_copy);
  return options;
}

class ProgramBuild {
 public:
  ProgramBuild(const Device::State& device, const ProgramSource& source)
      : device_(device),
        source_(source),
        retarget_(source.retarget_to_sm90a),
        text_(expand_source(source)),
        options_(build_options(device, source)),
        key_(fmt::format("{}{} {} {}\n{}", cache_key_of(device.abilities), options_, retarget_, edits_version, text_)) {
  }

  const std::string& key() const { return key_; }

  BuiltProgram run() const {
    // PoCL keeps a cache of its own, and asking it for a binary compiles every kernel once more, for any local size.
    if (is_pocl(device_.abilities) && !retarget_) return {from_source_despite_races()};
    if (const auto binary = load_cached(program_shelf, key_)) {
      try {
        return {from_binary(*binary), packed_parameters_of(*binary)};
      } catch (const cl::Error&) {
        // The driver changed without changing its version. The entry is replaced below.
      }
    }
    cl::Program program = from_source();
    const std::string binary = binary_of(program);
    std::string edited = retarget_ ? retargeted_to_sm90a(binary) : binary;
    if (is_nvidia(device_.abilities)) edited = with_packed_parameters(with_register_cap(edited, source_));
    try {
      if (edited != binary) program = from_binary(edited);
    } catch (const cl::Error&) {
      // Only retargeting changes what a program computes; the other edits add speed.
      if (retarget_) throw;
      edited = binary;
    }
    if (!edited.empty()) store_cached(program_shelf, key_, edited);
    return {program, packed_parameters_of(edited)};
  }

 private:
  cl::Program built(cl::Program program) const {
    cl_device_id id = device_.device();
    const cl_int status = clBuildProgram(program(), 1, &id, options_.c_str(), nullptr, nullptr);
    if (status == CL_SUCCESS) return program;
    throw cl::BuildError(status, "clBuildProgram",
                         {{device_.device, program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_.device)}});
  }

  cl::Program from_source() const { return built(cl::Program(device_.context->context, text_)); }

  // PoCL fails a build, with no compiler error in the log, when another process replaces the same file in its cache.
  // A lock would cure that too, but a frozen rank that held it would hold up every other job on the host.
  cl::Program from_source_despite_races() const {
    constexpr int most_attempts = 6;
    for (int attempt = 1;; ++attempt) {
      try {
        return from_source();
      } catch (const cl::BuildError& error) {
        const bool is_compile_error = error.getBuildLog().front().second.find("error") != std::string::npos;
        if (is_compile_error || attempt == most_attempts) throw;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(20 * attempt));
    }
  }

  cl::Program from_binary(const std::string& binary) const {
    const cl::Program::Binaries binaries{{binary.begin(), binary.end()}};
    return built(cl::Program(device_.context->context, {device_.device}, binaries));
  }

  // The program has a place for each of the context's devices, and was built for one.
  static std::string binary_of(const cl::Program& program) {
    for (const auto& binary : program.getInfo<CL_PROGRAM_BINARIES>()) {
      if (!binary.empty()) return {binary.begin(), binary.end()};
    }
    return {};
  }

  const Device::State& device_;
  const ProgramSource& source_;
  bool retarget_;
  std::string text_, options_, key_;
};

Context::Program& program_slot(const Device::State& device, const ProgramSource& source) {
  const std::lock_guard lock(device.context->mutex);
  return device.context->programs[{device.device(), device.program_copy, source}];
}

}  // namespace

bool awaits_disk_cache(const Device::State& device, const ProgramSource& source) {
  return !is_pocl(device.abilities) && !cache_folder().empty() &&
         !has_cache_entry(program_shelf, ProgramBuild(device, source).key());
}

const BuiltProgram& build_program(const Device::State& device, const ProgramSource& source) {
  if (is_pocl(device.abilities)) prepare_pocl_cache();
  Context::Program& slot = program_slot(device, source);
  const std::lock_guard lock(slot.building);
  const auto failure = [&](std::string_view reason) {
    if (is_pocl(device.abilities)) require_room_in_pocl_cache();
    return BuildError(fmt::format("{} does not build on {}: {}", source.file, device.abilities.name, reason));
  };
  try {
    if (slot.built.program() == nullptr) slot.built = ProgramBuild(device, source).run();
    return slot.built;
  } catch (const cl::BuildError& error) {
    throw failure(describe_failure(error.what(), error.err()) + "\n" + error.getBuildLog().front().second);
  } catch (const cl::Error& error) {
    throw failure(describe_failure(error.what(), error.err()));
  } catch (const BuildError& error) {
    throw failure(error.what());
  }
}

}  // namespace convoy::runtime
