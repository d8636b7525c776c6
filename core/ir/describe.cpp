#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/ir/graph.hpp"

// Tuning tables are keyed by this text, so a change to it orphans their rows.

namespace convoy::ir {
namespace {

std::string text_of(const Extent& e) { return fmt::format("{}x{}x{}x{}", e.samples, e.height, e.width, e.channels); }

std::string pair_text(int h, int w) { return h == w ? std::to_string(h) : fmt::format("{},{}", h, w); }

std::string text_of(const Window& w) {
  std::string text = fmt::format("{}x{}/{}", w.height, w.width, pair_text(w.stride_h, w.stride_w));
  if (w.pad_top != 0 || w.pad_left != 0) text += " pad " + pair_text(w.pad_top, w.pad_left);
  if (w.dilation_h != 1 || w.dilation_w != 1) text += " dilation " + pair_text(w.dilation_h, w.dilation_w);
  return text;
}

std::string text_of(const ConvShape& s) {
  return fmt::format("{} -> {}x{}x{} {}{}", text_of(s.input), s.output.height, s.output.width, s.output.channels,
                     text_of(s.window), s.groups > 1 ? fmt::format(" groups {}", s.groups) : "");
}

std::string pool_text(std::string_view suffix, const PoolShape& s) {
  return fmt::format("{}_pool{} {} -> {}x{} {}", s.kind == PoolKind::max ? "max" : "average", suffix, text_of(s.input),
                     s.output.height, s.output.width, text_of(s.window));
}

std::string text_of(Activation function) {
  constexpr const char* names[] = {"relu", "relu6", "leaky_relu", "sigmoid", "tanh", "silu", "gelu"};
  return names[static_cast<int>(function)];
}

std::string note(ValueId optional, const char* name) { return optional == no_value ? "" : std::string(" +") + name; }

std::string text_of(const Convolve& op) { return "convolve " + text_of(op.shape) + note(op.bias, "bias"); }
std::string text_of(const ConvDataGradient& op) { return "data_gradient " + text_of(op.shape); }
std::string text_of(const ConvWeightGradient& op) {
  return "weight_gradient " + text_of(op.shape) + note(op.dbias, "bias");
}
std::string text_of(const Activate& op) {
  return text_of(op.function) + " " + text_of(op.extent) + note(op.mask, "mask");
}
std::string text_of(const ActivateGradient& op) {
  return text_of(op.function) + "_gradient " + text_of(op.extent) + note(op.mask, "mask");
}
std::string text_of(const Add& op) { return "add " + text_of(op.extent); }
std::string text_of(const Pool& op) {
  return pool_text("", op.shape) + note(op.choice, "choice") + note(op.picked, "picked");
}
std::string text_of(const PoolGradient& op) { return pool_text("_gradient", op.shape); }
std::string text_of(const Moments& op) { return "moments " + text_of(op.extent); }
std::string text_of(const LoadMoments& op) { return fmt::format("load_moments {}", op.channels); }
std::string text_of(const Normalize& op) { return "normalize " + text_of(op.extent) + note(op.mean_update, "updates"); }
std::string text_of(const NormalizeSums& op) {
  return "normalize_sums " + text_of(op.extent) + note(op.dscale, "dscale") + note(op.dshift, "dshift");
}
std::string text_of(const NormalizeGradient& op) {
  return "normalize_gradient " + text_of(op.extent) + note(op.sums, "sums");
}
std::string text_of(const Exchange& op) {
  return op.merge == Exchange::Merge::sum ? "exchange sums" : "exchange moments";
}
std::string text_of(const FoldNormalization& op) {
  return fmt::format("fold_normalization {}x{}{}", op.channels, op.filter_size, note(op.bias, "bias"));
}
std::string text_of(const GroupNormalize& op) {
  return fmt::format("group_normalize {} groups {}", text_of(op.extent), op.groups);
}
std::string text_of(const GroupNormalizeGradient& op) {
  return fmt::format("group_normalize_gradient {} groups {}", text_of(op.extent), op.groups) + note(op.dx, "dx") +
         note(op.dscale, "dscale") + note(op.dshift, "dshift");
}
std::string text_of(const Softmax& op) { return "softmax " + text_of(op.extent); }
std::string text_of(const SoftmaxGradient& op) { return "softmax_gradient " + text_of(op.extent); }
std::string text_of(const Dropout& op) { return fmt::format("dropout {} rate {}", text_of(op.extent), op.rate); }
std::string text_of(const SliceChannels& op) {
  return fmt::format("slice_channels {} at {} of {}", text_of(op.extent), op.first, op.whole_channels);
}
std::string text_of(const JoinChannels& op) {
  std::string text = "join_channels " + text_of(op.extent) + " from";
  for (const int channels : op.part_channels) text += fmt::format(" {}", channels);
  return text;
}
std::string text_of(const Convert& op) {
  constexpr const char* orders[] = {"", " to nchw", " to nhwc"};
  return "convert " + text_of(op.extent) + orders[static_cast<int>(op.order)];
}
std::string text_of(const CrossEntropy& op) { return fmt::format("cross_entropy {}x{}", op.samples, op.classes); }
std::string text_of(const SquaredError& op) { return fmt::format("squared_error {}x{}", op.samples, op.outputs); }
std::string text_of(const Custom& op) { return fmt::format("custom {} {} {}", op.label, op.kernel, op.work_items); }

std::string value_names(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<std::string> names;
  for (const ValueId id : ids) {
    const Value& value = graph.values[id];
    const std::string prefix = value.storage == Storage::gradient ? "d:" : "";
    names.push_back(value.parameter >= 0 ? prefix + graph.parameters[value.parameter].name : fmt::format("%{}", id));
  }
  return base::join(names, ", ");
}

std::string line_of(const Graph& graph, const Op& op) {
  return fmt::format("  {} = {} ({}) in {}\n", value_names(graph, outputs_of(op)), describe(op),
                     value_names(graph, inputs_of(op)), op.layer);
}

}  // namespace

std::string describe(const Op& op) {
  return std::visit([](const auto& what) { return text_of(what); }, op.what);
}

std::string describe(const Graph& graph) {
  std::string text = graph.prepare.empty() ? "" : "prepare:\n";
  for (const Op& op : graph.prepare) text += line_of(graph, op);
  text += "forward:\n";
  for (size_t i = 0; i < graph.ops.size(); ++i) {
    if (i == graph.first_backward_op) text += "backward:\n";
    text += line_of(graph, graph.ops[i]);
  }
  return text;
}

}  // namespace convoy::ir
