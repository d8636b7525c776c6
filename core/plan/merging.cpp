#include "core/plan/merging.hpp"

#include <algorithm>
#include <utility>

#include "core/plan/hoisting.hpp"

namespace convoy::plan {
namespace {

constexpr size_t jobs_in_a_launch = 8;     // as kernels/common/jobs.cl has them
constexpr size_t most_scratch = 16 << 20;  // bytes for a launch, so that they stay in a GPU's cache

struct Job {
  size_t choice = 0, launch = 0;
};

using Batch = std::vector<Job>;

ir::KernelLaunch& launch_of(Selection& selection, Job job) {
  return std::get<ir::KernelLaunch>(selection[job.choice].recipe.launches[job.launch]);
}

template <typename Kind>
std::vector<Kind> arguments_of(const ir::KernelLaunch& launch) {
  std::vector<Kind> found;
  for (const ir::Argument& argument : launch.arguments) {
    if (const auto* each = std::get_if<Kind>(&argument)) found.push_back(*each);
  }
  return found;
}

// Collects the jobs that may move, in batches of one kernel, one bucket and one queue.
class Batches {
 public:
  Batches(const ir::Graph& graph, const ParameterLayout& layout)
      : graph_(graph), bucket_of_(final_gradients(graph, layout)) {}

  void consider(const Choice& choice, Job job) {
    const ir::Recipe& recipe = choice.recipe;
    const auto* launch = std::get_if<ir::KernelLaunch>(&recipe.launches[job.launch]);
    if (launch == nullptr || !launch->is_job) return;
    std::set<int> buckets;
    if (launch->packs_weights) {
      // A second scratch would be an input, which an earlier launch makes.
      if (!packs_fixed_weights(graph_, *launch) || arguments_of<ir::Scratch>(*launch).size() > 1) return;
    } else {
      for (const ir::Tensor tensor : arguments_of<ir::Tensor>(*launch)) {
        if (tensor.id == ir::no_value) continue;
        if (!bucket_of_.contains(tensor.id)) return;
        buckets.insert(bucket_of_.at(tensor.id));
      }
    }
    size_t bytes = 0;
    for (const ir::Scratch scratch : arguments_of<ir::Scratch>(*launch)) bytes += recipe.scratch_bytes[scratch.index];
    Open& open = open_[{launch->source, launch->kernel, buckets, choice.joined_after}];
    if (!open.index || all[*open.index].size() == jobs_in_a_launch || open.bytes + bytes > most_scratch) {
      open = {all.size()};
      all.emplace_back();
    }
    all[*open.index].push_back(job);
    open.bytes += bytes;
  }

  std::vector<Batch> all;

 private:
  struct Open {
    std::optional<size_t> index;
    size_t bytes = 0;
  };

  const ir::Graph& graph_;
  std::map<ir::ValueId, int> bucket_of_;
  std::map<std::tuple<runtime::ProgramSource, std::string, std::set<int>, std::optional<size_t>>, Open> open_;
};

void turn_into_temporary(ir::Graph& graph, ir::Recipe& recipe, ir::Scratch scratch) {
  const auto bytes = static_cast<int64_t>(std::exchange(recipe.scratch_bytes[scratch.index], 0));
  const ir::Tensor temporary{graph.add({base::DType::u8, bytes})};
  for (auto& launch : recipe.launches) {
    for (ir::Argument& argument : std::get<ir::KernelLaunch>(launch).arguments) {
      const auto* named = std::get_if<ir::Scratch>(&argument);
      if (named != nullptr && named->index == scratch.index) argument = temporary;
    }
  }
}

// The jobs that fill up the launch have no memory, and start after its last work-group.
ir::KernelLaunch launch_for(Selection& selection, const Batch& batch) {
  ir::KernelLaunch merged = launch_of(selection, batch.front());
  merged.source.define("JOBS", jobs_in_a_launch);
  merged.is_job = false;
  for (size_t index = 1; index < jobs_in_a_launch; ++index) {
    const ir::KernelLaunch& job = launch_of(selection, batch[index < batch.size() ? index : 0]);
    ir::Arguments arguments = job.arguments;
    arguments.front() = static_cast<uint32_t>(merged.grid.groups[0]);
    if (index < batch.size()) {
      merged.grid.groups[0] += job.grid.groups[0];
    } else {
      std::ranges::replace_if(
          arguments, [](const ir::Argument& each) { return std::holds_alternative<ir::Tensor>(each); }, ir::Tensor{});
    }
    merged.arguments = merged.arguments + arguments;
  }
  return merged;
}

}  // namespace

void merge_jobs(ir::Graph& graph, const ParameterLayout& layout, Selection& selection) {
  // Inference hoists its packing out of the pass altogether.
  if (graph.first_backward_op == graph.ops.size()) return;
  Batches batches(graph, layout);
  for (size_t index = 0; index < selection.size(); ++index) {
    const Choice& choice = selection[index];
    if (choice.range.prepare || choice.recipe.calls_a_library()) continue;
    for (size_t launch = 0; launch < choice.recipe.launches.size(); ++launch) batches.consider(choice, {index, launch});
  }
  std::set<std::pair<size_t, size_t>, std::greater<>> moved;
  for (const Batch& batch : batches.all) {
    if (batch.size() == 1) continue;
    for (const Job job : batch) {
      for (const ir::Scratch scratch : arguments_of<ir::Scratch>(launch_of(selection, job)))
        turn_into_temporary(graph, selection[job.choice].recipe, scratch);
      moved.emplace(job.choice, job.launch);
    }
    const Job place = launch_of(selection, batch.front()).packs_weights ? batch.front() : batch.back();
    launch_of(selection, place) = launch_for(selection, batch);
    moved.erase({place.choice, place.launch});
    for (const Job job : batch) {
      if (job.choice < place.choice) selection[place.choice].late_sums_of.insert(job.choice);
    }
  }
  for (const auto& [choice, launch] : moved) {
    auto& launches = selection[choice].recipe.launches;
    launches.erase(launches.begin() + static_cast<ptrdiff_t>(launch));
  }
}

}  // namespace convoy::plan
