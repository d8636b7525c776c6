#include "parallel/replica/stages.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace convoy::parallel {
namespace {

class Splitter {
 public:
  Splitter(const ir::Graph& whole, const StageCuts& cuts) : whole_(whole), cuts_(cuts), last_(cuts.stages - 1) {
    const ir::Graph empty{.storage_type = whole.storage_type, .samples = whole.samples, .state = whole.state};
    staged_.graphs.assign(cuts.stages, empty);
    used_.resize(cuts.stages);
  }

  StagedGraph split() {
    place_inputs();
    for (const ir::Op& op : whole_.prepare) {
      const int stage = cuts_.stage_of(op);
      staged_.graphs[stage].prepare.push_back(op);
      note_values(op, stage, Pass::forward);
    }
    for (size_t i = 0; i < whole_.ops.size(); ++i) {
      const ir::Op& op = whole_.ops[i];
      const Pass pass = i < whole_.first_backward_op ? Pass::forward : Pass::backward;
      const int stage = pass == Pass::forward ? cuts_.stage_of(op) : backward_stage_of(op);
      ir::Graph& graph = staged_.graphs[stage];
      graph.ops.push_back(op);
      if (pass == Pass::forward) graph.first_backward_op = graph.ops.size();
      note_values(op, stage, pass);
    }
    share_totals();
    staged_.graphs.back().outputs = whole_.outputs;
    staged_.graphs.back().scores = whole_.scores;
    for (int stage = 0; stage <= last_; ++stage) copy_values(stage);
    return std::move(staged_);
  }

 private:
  // Gradients flow only toward the first stage, so two of them are added where the earlier one arises.
  int backward_stage_of(const ir::Op& op) const {
    int stage = cuts_.stage_of(op);
    for (const ir::ValueId value : inputs_of(op)) {
      const auto maker = makers_.find(value);
      if (maker != makers_.end() && maker->second.second == Pass::backward)
        stage = std::min(stage, maker->second.first);
    }
    return stage;
  }

  void place_inputs() {
    staged_.graphs.front().images = whole_.images;
    staged_.graphs.front().labels = staged_.graphs.back().labels = whole_.labels;
    for (const ir::ValueId input : {whole_.state, whole_.images, whole_.labels}) {
      if (input == ir::no_value) continue;
      makers_[input] = {0, Pass::forward};
      used_[0].insert(input);
    }
    for (int stage = 1; stage <= last_; ++stage) use(whole_.state, stage);
    if (whole_.first_backward_op == whole_.ops.size()) return;
    for (const ir::ValueId input : {whole_.state, whole_.images}) staged_.crossings.push_back({input, 0, 0});
  }

  // Every stage's update needs the loss and the count of samples.
  void share_totals() {
    for (ir::ValueId value = 0; value < std::ssize(whole_.values); ++value) {
      for (int stage = 0; stage < last_ && whole_.values[value].storage == ir::Storage::totals; ++stage)
        use(value, stage);
    }
  }

  void note_values(const ir::Op& op, int stage, Pass pass) {
    for (const ir::ValueId value : inputs_of(op)) use(value, stage);
    for (const ir::ValueId value : outputs_of(op)) {
      makers_[value] = {stage, pass};
      used_[stage].insert(value);
    }
  }

  void use(ir::ValueId value, int stage) {
    if (!used_[stage].insert(value).second || !makers_.contains(value)) return;
    staged_.crossings.push_back({value, makers_[value].first, stage, makers_[value].second});
  }

  void copy_values(int stage) {
    ir::Graph& graph = staged_.graphs[stage];
    std::vector<int> own_number;
    std::set<int> own;
    for (const ir::ValueId id : used_[stage]) own.insert(whole_.values[id].parameter);
    for (int parameter = 0; parameter < std::ssize(whole_.parameters); ++parameter) {
      own_number.push_back(static_cast<int>(graph.parameters.size()));
      if (own.contains(parameter)) graph.parameters.push_back(whole_.parameters[parameter]);
    }
    graph.values.resize(whole_.values.size());
    for (const ir::ValueId id : used_[stage]) {
      ir::Value& value = graph.values[id] = whole_.values[id];
      if (value.parameter >= 0) value.parameter = own_number[value.parameter];
    }
    for (const Crossing& crossing : staged_.crossings) {
      ir::Storage& storage = graph.values[crossing.value].storage;
      const bool touches = crossing.from == stage || crossing.to == stage;
      if (touches && storage == ir::Storage::temporary) storage = ir::Storage::kept;
    }
  }

  const ir::Graph& whole_;
  const StageCuts& cuts_;
  const int last_;
  StagedGraph staged_;
  std::map<ir::ValueId, std::pair<int, Pass>> makers_;
  std::vector<std::set<ir::ValueId>> used_;
};

}  // namespace

int StageCuts::stage_of(const ir::Op& op) const {
  return static_cast<int>(std::ranges::upper_bound(first_layers, op.layer_index) - first_layers.begin());
}

std::string layer_of(const std::string& parameter) { return parameter.substr(0, parameter.rfind('.')); }

size_t mailbox_count(const StagedGraph& graph, const Crossing& crossing) {
  if (crossing.pass == Pass::backward) return crossing.from - crossing.to + 1;
  return graph.graphs.size() - crossing.to;
}

uint64_t mailbox_bytes(const StagedGraph& graph, int stage) {
  uint64_t bytes = 0;
  for (const Crossing& crossing : graph.crossings) {
    if (crossing.from == stage && crossing.to == stage)
      bytes += mailbox_count(graph, crossing) * graph.graphs[stage].values[crossing.value].bytes();
  }
  return bytes;
}

StagedGraph split_graph(const ir::Graph& graph, const StageCuts& cuts) {
  return cuts.stages == 1 ? StagedGraph{{graph}} : Splitter(graph, cuts).split();
}

}  // namespace convoy::parallel
