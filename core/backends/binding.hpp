#pragma once

#include <functional>

#include "core/backends/variant.hpp"

namespace convoy::backends {

// Where a recipe's tensors and scratch lie.
struct RecipeMemory {
  std::function<runtime::Buffer(ValueId)> value;
  std::vector<runtime::Buffer> scratch;
  runtime::Buffer workspace;  // for its library products
  runtime::Buffer counters;
};

// For RecipeMemory::counters. They are cleared on `queue`.
runtime::Buffer allocate_counters(const runtime::Device& device, const runtime::Queue& queue);

// Each value that a launch names, once.
std::vector<ValueId> values_named_by(const Recipe& recipe);

// The program of each launch that is not a library's.
std::vector<runtime::ProgramSource> programs_of(const Recipe& recipe);

size_t workspace_bytes(const runtime::Device& device, const Recipe& recipe);

// A kernel for each launch. Throws runtime::BuildError.
std::vector<runtime::Kernel> bind_recipe(const runtime::Device& device, const Recipe& recipe,
                                         const RecipeMemory& memory);

// Builds its programs and tries its arguments, with no memory. Throws runtime::BuildError.
void build_recipe(const runtime::Device& device, const Recipe& recipe);

std::string kernel_name(const Recipe& recipe, size_t launch);

}  // namespace convoy::backends
