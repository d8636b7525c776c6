// Several layer lists' results, joined by channel (or by feature).

#include <fmt/core.h>

#include "core/layers/types/branching.hpp"

namespace convoy::layers {
namespace {

class Concat : public Branching {
 public:
  explicit Concat(const Setting& setting) : Branching(setting) {
    int64_t channels = 0;
    for (const auto& list : setting.spec.lists) {
      add_branch(setting, list.first);
      branches.back().put_in_order();
      const Signal &first = branches.front().output, &last = branches.back().output;
      if (last.stored.height != first.stored.height || last.stored.width != first.stored.width) {
        setting.fail(fmt::format("branch 0 gives {} but branch {} gives {}; only their channels may differ",
                                 first.text(), branches.size() - 1, last.text()));
      }
      channels += last.stored.channels;
    }
    output.stored = setting.output_shape(channels, branches[0].output.stored.height, branches[0].output.stored.width);
  }

  ValueId forward(GraphBuilder& builder, ValueId x) override {
    ir::JoinChannels join{builder.extent(output.stored)};
    for (Sequence& branch : branches) {
      join.parts.push_back(branch.forward(builder, x));
      join.part_channels.push_back(branch.output.stored.channels);
    }
    join.whole = builder.activation(output.stored);
    emit(builder, join);
    return join.whole;
  }

  ValueId backward(GraphBuilder& builder, ValueId dy) override {
    ValueId dx = no_value;
    int first = output.stored.channels;
    for (auto branch = branches.rbegin(); branch != branches.rend(); ++branch) {
      const base::ImageShape shape = branch->output.stored;
      first -= shape.channels;
      if (!branch->output.differentiable) continue;
      const ValueId part = builder.activation(shape);
      emit(builder, ir::SliceChannels{builder.extent(shape), output.stored.channels, first, dy, part});
      dx = add_to(builder, input.stored, dx, branch->backward(builder, part));
    }
    return dx;
  }

  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    return onnx.node("Concat", onnx_branches(onnx, x), {{"axis", int64_t{1}}});
  }
};

}  // namespace

LayerType concat_type() {
  return {{"concat",
           "several layer lists' results, joined by channel",
           {{"branches", OptionType::layer_lists, "a list of layer lists", true}}},
          Takes::anything,
          make_layer<Concat>};
}

}  // namespace convoy::layers
