#include "parallel/stages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/error.hpp"

namespace convoy::parallel {
namespace {

// A place before a convolution where a single tensor carries the whole forward pass.
struct Gap {
  size_t op = 0;
  double bytes_before = 0;
};

// Starts with the beginning and ends with the end.
std::vector<Gap> find_gaps(const ops::Graph& graph) {
  std::vector<size_t> last_reader(graph.values.size());
  for (size_t i = 0; i < graph.first_backward_op; ++i) {
    for (const ops::ValueId value : ops::inputs_of(graph.ops[i])) last_reader[value] = i;
  }
  std::vector<Gap> gaps{{}};
  std::set<ops::ValueId> live{graph.images};
  double bytes = 0;
  for (size_t i = 0; i < graph.first_backward_op; ++i) {
    const ops::Op& op = graph.ops[i];
    std::erase_if(live, [&](ops::ValueId value) { return last_reader[value] < i; });
    if (i > 0 && live.size() == 1 && op.as<ops::Convolve>() != nullptr) gaps.push_back({i, bytes});
    for (const ops::ValueId value : ops::inputs_of(op)) {
      // A parameter comes with a gradient and the optimizer's state.
      if (graph.values[value].parameter >= 0)
        bytes += 3.0 * sizeof(float) * static_cast<double>(graph.values[value].count);
    }
    for (const ops::ValueId value : ops::outputs_of(op)) {
      live.insert(value);
      // An activation takes the place of its input, which backward does not need as well.
      if (op.as<ops::Activate>() == nullptr) bytes += static_cast<double>(graph.values[value].bytes());
    }
  }
  gaps.push_back({graph.first_backward_op, bytes});
  return gaps;
}

// The first op of each stage after the first, such that the largest stage is as small as it can be.
std::vector<size_t> best_gaps(const std::vector<Gap>& gaps, int stages) {
  struct Best {
    double largest = 1e300;
    std::vector<size_t> cuts;
  };
  std::vector<Best> up_to(gaps.size());
  for (size_t end = 1; end < gaps.size(); ++end) up_to[end].largest = gaps[end].bytes_before;
  for (int stage = 1; stage < stages; ++stage) {
    std::vector<Best> next(gaps.size());
    for (size_t end = 1; end < gaps.size(); ++end) {
      for (size_t cut = 1; cut < end; ++cut) {
        const double largest = std::max(up_to[cut].largest, gaps[end].bytes_before - gaps[cut].bytes_before);
        if (largest >= next[end].largest) continue;
        next[end] = {largest, up_to[cut].cuts};
        next[end].cuts.push_back(gaps[cut].op);
      }
    }
    up_to = std::move(next);
  }
  return up_to.back().cuts;
}

class Splitter {
 public:
  Splitter(const ops::Graph& whole, const StageCuts& cuts) : whole_(whole), cuts_(cuts), last_(cuts.stages - 1) {
    const ops::Graph empty{.storage_type = whole.storage_type, .samples = whole.samples, .state = whole.state};
    staged_.graphs.assign(cuts.stages, empty);
    used_.resize(cuts.stages);
  }

  StagedGraph split() {
    place_inputs();
    for (const ops::Op& op : whole_.prepare) {
      const int stage = stage_of(op.layer, 0);
      staged_.graphs[stage].prepare.push_back(op);
      note_values(op, stage, Pass::forward);
    }
    int stage = 0;
    for (size_t i = 0; i < whole_.ops.size(); ++i) {
      const ops::Op& op = whole_.ops[i];
      const Pass pass = i < whole_.first_backward_op ? Pass::forward : Pass::backward;
      stage = i == whole_.first_backward_op ? last_ : stage_of(op.layer, stage);
      ops::Graph& graph = staged_.graphs[stage];
      graph.ops.push_back(op);
      if (pass == Pass::forward) graph.first_backward_op = graph.ops.size();
      note_values(op, stage, pass);
    }
    share_totals();
    staged_.graphs.back().outputs = whole_.outputs;
    staged_.graphs.back().scores = whole_.scores;
    for (stage = 0; stage <= last_; ++stage) copy_values(stage);
    return std::move(staged_);
  }

 private:
  int stage_of(const std::string& layer, int otherwise) const {
    const auto found = cuts_.stage_of_layer.find(layer);
    return found == cuts_.stage_of_layer.end() ? otherwise : found->second;
  }

  void place_inputs() {
    staged_.graphs.front().images = whole_.images;
    staged_.graphs.front().labels = staged_.graphs.back().labels = whole_.labels;
    for (const ops::ValueId input : {whole_.state, whole_.images, whole_.labels}) {
      if (input == ops::no_value) continue;
      makers_[input] = {0, Pass::forward};
      used_[0].insert(input);
    }
    for (int stage = 1; stage <= last_; ++stage) use(whole_.state, stage);
    if (whole_.labels == ops::no_value) return;
    for (const ops::ValueId input : {whole_.state, whole_.images}) staged_.crossings.push_back({input, 0, 0});
  }

  // Every stage's update needs the loss and the count of samples.
  void share_totals() {
    for (ops::ValueId value = 0; value < std::ssize(whole_.values); ++value) {
      for (int stage = 0; stage < last_ && whole_.values[value].storage == ops::Storage::totals; ++stage)
        use(value, stage);
    }
  }

  void note_values(const ops::Op& op, int stage, Pass pass) {
    for (const ops::ValueId value : ops::inputs_of(op)) use(value, stage);
    for (const ops::ValueId value : ops::outputs_of(op)) {
      makers_[value] = {stage, pass};
      used_[stage].insert(value);
    }
  }

  void use(ops::ValueId value, int stage) {
    if (!used_[stage].insert(value).second || !makers_.contains(value)) return;
    staged_.crossings.push_back({value, makers_[value].first, stage, makers_[value].second});
  }

  void copy_values(int stage) {
    ops::Graph& graph = staged_.graphs[stage];
    std::vector<int> own_number;
    for (const ops::Parameter& parameter : whole_.parameters) {
      own_number.push_back(static_cast<int>(graph.parameters.size()));
      if (stage_of(layer_of(parameter.name), last_) == stage) graph.parameters.push_back(parameter);
    }
    graph.values.resize(whole_.values.size());
    for (const ops::ValueId id : used_[stage]) {
      ops::Value& value = graph.values[id] = whole_.values[id];
      if (value.parameter >= 0) value.parameter = own_number[value.parameter];
    }
    for (const Crossing& crossing : staged_.crossings) {
      ops::Storage& storage = graph.values[crossing.value].storage;
      const bool touches = crossing.from == stage || crossing.to == stage;
      if (touches && storage == ops::Storage::temporary) storage = ops::Storage::kept;
    }
  }

  const ops::Graph& whole_;
  const StageCuts& cuts_;
  const int last_;
  StagedGraph staged_;
  std::map<ops::ValueId, std::pair<int, Pass>> makers_;
  std::vector<std::set<ops::ValueId>> used_;
};

}  // namespace

std::string layer_of(const std::string& parameter) { return parameter.substr(0, parameter.rfind('.')); }

StageCuts choose_cuts(const ops::Graph& training, int stages) {
  if (stages == 1) return {};
  const std::vector<Gap> gaps = find_gaps(training);
  if (std::ssize(gaps) <= stages) {
    throw base::InputError(
        fmt::format("parallel.pipeline_stages: this model can be cut into at most {} stage(s), not {}; a stage starts "
                    "at a conv or dense layer, or a block that starts with one",
                    gaps.size() - 1, stages));
  }
  const std::vector<size_t> firsts = best_gaps(gaps, stages);
  StageCuts cuts{stages};
  for (size_t i = 0; i < training.first_backward_op; ++i) {
    const auto stage = std::upper_bound(firsts.begin(), firsts.end(), i) - firsts.begin();
    if (!training.ops[i].layer.empty()) cuts.stage_of_layer[training.ops[i].layer] = static_cast<int>(stage);
  }
  return cuts;
}

StagedGraph split_graph(const ops::Graph& graph, const StageCuts& cuts) {
  return cuts.stages == 1 ? StagedGraph{{graph}} : Splitter(graph, cuts).split();
}

}  // namespace convoy::parallel
