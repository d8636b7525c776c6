#include "core/plan/rewrite/joins.hpp"

#include <algorithm>
#include <map>

#include "core/backends/matrix/parts.hpp"
#include "core/plan/rewrite/repeats.hpp"

namespace convoy::plan {
namespace {

using namespace ir;

bool writes(const Op& op, ValueId value) { return std::ranges::count(outputs_of(op), value) > 0; }

// Copies a graph's ops in order, and knows the moments that those so far have taken.
class MomentsByPart {
 public:
  explicit MomentsByPart(Graph& graph) : graph_(graph) {}

  void copy(const Op& op, const Op* next) {
    const auto* moments = op.as<Moments>();
    // An Exchange merges moments in place, after which they are no longer this replica's.
    if (moments == nullptr || (next != nullptr && next->as<Exchange>() != nullptr)) return ops.push_back(op);
    const auto* join = ops.empty() ? nullptr : ops.back().as<JoinChannels>();
    if (join != nullptr && join->whole == moments->x && join->extent == moments->extent && join->parts.size() > 1) {
      join_moments(op);
    } else {
      ops.push_back(op);
    }
    known_[{moments->x, moments->extent.channels}] = moments->moments;
  }

  std::vector<Op> ops;

 private:
  // The JoinChannels stays last, next to the Normalize that it fuses with.
  void join_moments(const Op& op) {
    const JoinChannels join = *ops.back().as<JoinChannels>();
    ValueId so_far = moments_of(join, 0, op);
    int channels = join.part_channels[0];
    for (size_t i = 1; i < join.parts.size(); channels += join.part_channels[i++]) {
      const ValueId part = moments_of(join, i, op);
      const bool is_last = i + 1 == join.parts.size();
      if (is_last || !joined_.contains({so_far, part})) {
        const ValueId both = is_last ? op.as<Moments>()->moments : new_moments(channels + join.part_channels[i]);
        ops.insert(ops.end() - 1,
                   Op(JoinMoments{channels, join.part_channels[i], so_far, part, both}, op.layer, op.layer_index));
        joined_[{so_far, part}] = both;
      }
      so_far = joined_.at({so_far, part});
    }
  }

  // New ones are taken right after the op that makes the part, which may fuse them.
  ValueId moments_of(const JoinChannels& join, size_t index, const Op& reader) {
    const ValueId part = join.parts[index];
    const Extent extent = join.extent.with_channels(join.part_channels[index]);
    const auto [known, is_new] = known_.try_emplace({part, extent.channels});
    if (!is_new) return known->second;
    known->second = new_moments(extent.channels);
    const auto maker = std::find_if(ops.rbegin(), ops.rend(), [&](const Op& op) { return writes(op, part); });
    ops.insert(maker.base(), Op(Moments{extent, part, known->second}, reader.layer, reader.layer_index));
    return known->second;
  }

  ValueId new_moments(int channels) { return graph_.add({graph_.real_type(), 3 * int64_t{channels}}); }

  Graph& graph_;
  std::map<std::pair<ValueId, int>, ValueId> known_;       // by tensor and its channels, since reshaping is free
  std::map<std::pair<ValueId, ValueId>, ValueId> joined_;  // by the two moments
};

void join_before_each_reader(Graph& graph, const backends::Target& target) {
  const std::vector<int> readers = count_readers(graph);
  repeat_before_readers(graph, [&](const Op& op, const Op& /*next*/, const RepeatedOps& /*repeated*/) {
    const auto* join = op.as<JoinChannels>();
    const auto reads = [&](const Op& other) {
      return backends::matrix::reads_parts(target, graph.storage_type, *join, other);
    };
    return join != nullptr && std::ranges::count_if(graph.ops, reads) == readers[join->whole];
  });
}

void slice_after_data_gradients(Graph& graph, const backends::Target& target) {
  const std::vector<int> readers = count_readers(graph);
  for (auto op = graph.ops.begin() + static_cast<ptrdiff_t>(graph.first_backward_op); op != graph.ops.end(); ++op) {
    const auto* gradient = op->as<ConvDataGradient>();
    if (gradient == nullptr || readers[gradient->dx] != 2) continue;
    const auto slices_it = [&](const Op& other) {
      const auto* slice = other.as<SliceChannels>();
      return slice != nullptr && slice->whole == gradient->dx &&
             backends::matrix::takes_parts(target, graph.storage_type, gradient->shape, slice->extent.channels);
    };
    if (std::count_if(op + 1, graph.ops.end(), slices_it) != 2) continue;
    std::stable_partition(op + 1, graph.ops.end(), slices_it);
    if (op[1].as<SliceChannels>()->first == 0) std::swap(op[1], op[2]);
  }
}

}  // namespace

void take_moments_by_part(Graph& graph) {
  MomentsByPart forward(graph);
  for (size_t at = 0; at < graph.first_backward_op; ++at) {
    forward.copy(graph.ops[at], at + 1 < graph.ops.size() ? &graph.ops[at + 1] : nullptr);
  }
  const size_t count = forward.ops.size();
  forward.ops.insert(forward.ops.end(), graph.ops.begin() + static_cast<ptrdiff_t>(graph.first_backward_op),
                     graph.ops.end());
  graph.first_backward_op = count;
  graph.ops = std::move(forward.ops);
}

void slice_before_adding(Graph& graph) {
  const std::vector<int> readers = count_readers(graph);
  const auto backward = graph.ops.begin() + static_cast<ptrdiff_t>(graph.first_backward_op);
  for (auto op = backward; op != graph.ops.end(); ++op) {
    const auto* add = op->as<Add>();
    if (add == nullptr) continue;
    const auto slice = std::find_if(backward, op, [&](const Op& other) {
      const auto* each = other.as<SliceChannels>();
      return each != nullptr && (each->part == add->a || each->part == add->b) && readers[each->part] == 1;
    });
    if (slice == op) continue;
    // Between the Add and the op that makes its other operand, the slice would undo their fusion, except after a norm.
    const Op& before = op[-1];
    const bool after_norm = before.as<NormalizeGradient>() != nullptr || before.as<GroupNormalizeGradient>() != nullptr;
    if (after_norm || !(writes(before, add->a) || writes(before, add->b))) std::rotate(slice, slice + 1, op);
  }
}

void join_in_convolutions(Graph& graph, const backends::Target& target) {
  join_before_each_reader(graph, target);
  slice_after_data_gradients(graph, target);
}

}  // namespace convoy::plan
