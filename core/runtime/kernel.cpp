// Binds a kernel to its arguments and its grid.

#include <fmt/core.h>

#include <cstring>

#include "core/base/text.hpp"
#include "core/runtime/opencl.hpp"

namespace convoy::runtime {
namespace {

void require_fit(const Device::State& device, const cl::Kernel& kernel, const Grid& grid) {
  const Abilities& abilities = device.abilities;
  // NVIDIA's driver understates both of a kernel's limits.
  size_t most_items = abilities.max_work_group;
  if (!is_nvidia(abilities)) {
    most_items = std::min(most_items, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device.device));
  }
  if (const size_t items = grid.group_size[0] * grid.group_size[1] * grid.group_size[2]; items > most_items) {
    throw BuildError(fmt::format("its work-groups have {} items and the device allows {}", items, most_items));
  }
  const uint64_t local_bytes = kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device.device);
  if (!abilities.has_tensor_cores() && local_bytes > abilities.local_bytes) {
    throw BuildError(fmt::format("it needs {} of local memory and the device has {}", base::format_bytes(local_bytes),
                                 base::format_bytes(abilities.local_bytes)));
  }
}

cl_mem exact_memory(Buffer::State& buffer) {
  if (!buffer.is_slice) return buffer.memory();
  std::call_once(buffer.sub_buffer_made, [&] {
    const cl_buffer_region region{buffer.offset, buffer.size};
    buffer.sub_buffer = buffer.memory.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
  });
  return buffer.sub_buffer();
}

void require_count(size_t taken, const std::vector<KernelArgument>& arguments) {
  if (taken != arguments.size())
    throw BuildError(fmt::format("it takes {} arguments and was given {}", taken, arguments.size()));
}

void set_arguments(cl::Kernel& kernel, const std::vector<KernelArgument>& arguments) {
  require_count(kernel.getInfo<CL_KERNEL_NUM_ARGS>(), arguments);
  cl_uint index = 0;
  const auto set = [&]<typename Argument>(const Argument& argument) {
    if constexpr (std::is_same_v<Argument, Buffer>) {
      cl_mem memory = argument ? exact_memory(*argument.state) : nullptr;
      kernel.setArg(index++, sizeof(cl_mem), &memory);
    } else {
      kernel.setArg(index++, argument);
    }
  };
  for (const KernelArgument& argument : arguments) std::visit(set, argument);
}

void set_packed_arguments(cl::Kernel& kernel, const PackedParameters& packed,
                          const std::vector<KernelArgument>& arguments) {
  require_count(packed.count, arguments);
  const auto slot_of = []<typename Argument>(const Argument& argument) {
    ParameterSlot slot = 0;
    if constexpr (std::is_same_v<Argument, Buffer>) {
      if (argument) slot = argument.state->offset;
    } else {
      std::memcpy(&slot, &argument, sizeof argument);
    }
    return slot;
  };
  std::vector<ParameterSlot> slots;
  for (const KernelArgument& argument : arguments) slots.push_back(std::visit(slot_of, argument));
  cl_uint index = 0;
  cl_mem first = nullptr;
  for (const size_t pointer : packed.pointers) {
    const auto* buffer = std::get_if<Buffer>(&arguments[pointer]);
    if (buffer == nullptr) throw BuildError(fmt::format("its argument {} must be a buffer", pointer));
    cl_mem memory = *buffer ? buffer->state->memory() : nullptr;
    if (index == 0) {
      first = memory;
    } else if (memory != nullptr && memory == first) {
      memory = nullptr;
      slots[pointer] = ~slots[pointer];
    }
    kernel.setArg(index++, sizeof(cl_mem), &memory);
  }
  kernel.setArg(index, std::span(slots).size_bytes(), slots.data());
}

}  // namespace

Kernel Device::bind(const ProgramSource& source, const std::string& kernel,
                    const std::vector<KernelArgument>& arguments, const Grid& grid) const {
  const BuiltProgram& built = translating_errors([&]() -> auto& { return build_program(*state, source); });
  const auto bound = std::make_shared<Kernel::State>();
  bound->name = kernel;
  bound->group_size = grid.group_size;
  for (size_t axis = 0; axis < 3; ++axis) bound->items[axis] = grid.groups[axis] * grid.group_size[axis];
  for (const KernelArgument& argument : arguments) {
    if (const auto* buffer = std::get_if<Buffer>(&argument)) bound->buffers.push_back(*buffer);
  }
  try {
    translating_errors([&] {
      bound->kernel = cl::Kernel(built.program, kernel.c_str());
      require_fit(*state, bound->kernel, grid);
      if (built.packed.contains(kernel)) return set_packed_arguments(bound->kernel, built.packed.at(kernel), arguments);
      set_arguments(bound->kernel, arguments);
    });
  } catch (const base::RunError& error) {
    throw BuildError(fmt::format("kernel '{}' of {} on {}: {}", kernel, source.file, abilities().name, error.what()));
  }
  return {bound};
}

}  // namespace convoy::runtime
