#include "core/backends/binding.hpp"

#include <algorithm>
#include <set>

namespace convoy::backends {
namespace {

struct ArgumentResolver {
  const RecipeMemory& memory;

  runtime::KernelArgument operator()(Tensor tensor) const {
    return tensor.id == no_value ? runtime::Buffer{} : memory.value(tensor.id);
  }
  runtime::KernelArgument operator()(Scratch scratch) const { return memory.scratch.at(scratch.index); }
  runtime::KernelArgument operator()(Counters /*counters*/) const { return memory.counters; }
  template <typename Number>
  runtime::KernelArgument operator()(Number number) const {
    return number;
  }
};

runtime::MatrixProduct resolved(const LibraryProduct& product, const RecipeMemory& memory) {
  const auto matrix = [&](const LibraryProduct::Matrix& from) -> runtime::MatrixProduct::Matrix {
    return {std::get<runtime::Buffer>(std::visit(ArgumentResolver{memory}, from.memory)), from.offset, from.stride,
            from.transposed};
  };
  return {product.m, product.n, product.k, matrix(product.a), matrix(product.b), matrix(product.c), product.beta};
}

RecipeMemory no_memory(const Recipe& recipe) {
  return {[](ValueId) { return runtime::Buffer{}; }, std::vector<runtime::Buffer>(recipe.scratch_bytes.size())};
}

}  // namespace

runtime::Buffer allocate_counters(const runtime::Device& device, const runtime::Queue& queue) {
  runtime::Buffer counters = device.allocate(Counters::count * sizeof(uint32_t));
  queue.fill(counters, 0);
  return counters;
}

std::vector<ValueId> values_named_by(const Recipe& recipe) {
  std::set<ValueId> ids;
  const auto note = [&](const Argument& argument) {
    if (const auto* tensor = std::get_if<Tensor>(&argument); tensor && tensor->id != no_value) ids.insert(tensor->id);
  };
  for (const auto& launch : recipe.launches) {
    if (const auto* product = std::get_if<LibraryProduct>(&launch)) {
      for (const auto* matrix : {&product->a, &product->b, &product->c}) note(matrix->memory);
    } else {
      for (const Argument& argument : std::get<KernelLaunch>(launch).arguments) note(argument);
    }
  }
  return {ids.begin(), ids.end()};
}

std::vector<runtime::ProgramSource> programs_of(const Recipe& recipe) {
  std::vector<runtime::ProgramSource> programs;
  for (const auto& launch : recipe.launches) {
    if (const auto* kernel = std::get_if<KernelLaunch>(&launch)) programs.push_back(kernel->source);
  }
  return programs;
}

size_t workspace_bytes(const runtime::Device& device, const Recipe& recipe) {
  size_t bytes = 0;
  for (const auto& launch : recipe.launches) {
    if (const auto* product = std::get_if<LibraryProduct>(&launch)) {
      bytes = std::max(bytes, runtime::workspace_bytes(device, resolved(*product, no_memory(recipe))));
    }
  }
  return bytes;
}

std::vector<runtime::Kernel> bind_recipe(const runtime::Device& device, const Recipe& recipe,
                                         const RecipeMemory& memory) {
  std::vector<runtime::Kernel> kernels;
  for (const auto& launch : recipe.launches) {
    if (const auto* product = std::get_if<LibraryProduct>(&launch)) {
      kernels.push_back(runtime::bind_product(device, resolved(*product, memory), memory.workspace));
      continue;
    }
    const auto& kernel = std::get<KernelLaunch>(launch);
    std::vector<runtime::KernelArgument> arguments;
    for (const Argument& argument : kernel.arguments)
      arguments.push_back(std::visit(ArgumentResolver{memory}, argument));
    kernels.push_back(device.bind(kernel.source, kernel.kernel, arguments, kernel.grid));
  }
  return kernels;
}

void build_recipe(const runtime::Device& device, const Recipe& recipe) {
  bind_recipe(device, recipe, no_memory(recipe));
}

std::string kernel_name(const Recipe& recipe, size_t launch) {
  const auto* kernel = std::get_if<KernelLaunch>(&recipe.launches[launch]);
  return kernel != nullptr ? kernel->kernel : "clblast_gemm";
}

}  // namespace convoy::backends
