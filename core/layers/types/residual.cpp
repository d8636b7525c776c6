// The sum of two layer lists. In both passes the body comes last, so that a kernel can fuse its last op with the Add.

#include <fmt/core.h>

#include "core/layers/types/branching.hpp"

namespace convoy::layers {
namespace {

class Residual : public Branching {
 public:
  explicit Residual(const Setting& setting) : Branching(setting) {
    add_branch(setting, "body");
    add_branch(setting, "shortcut");
    if (body().output.shape() != shortcut().output.shape()) {
      setting.fail(fmt::format(
          "its body gives {} but its shortcut gives {}; make them equal, with padding or a 1x1 conv in the shortcut",
          body().output.text(), shortcut().output.text()));
    }
    if (body().output.stored != shortcut().output.stored) {
      for (Sequence& branch : branches) branch.put_in_order();
    }
    output.stored = body().output.stored;
  }

  ValueId forward(GraphBuilder& builder, ValueId x) override {
    const ValueId skipped = shortcut().forward(builder, x);
    return add_to(builder, output.stored, skipped, body().forward(builder, x));
  }

  ValueId backward(GraphBuilder& builder, ValueId dy) override {
    const ValueId skipped = shortcut().backward(builder, dy);
    return add_to(builder, input.stored, skipped, body().backward(builder, dy));
  }

  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    return onnx.node("Add", onnx_branches(onnx, x));
  }

 private:
  Sequence& body() { return branches[0]; }
  Sequence& shortcut() { return branches[1]; }
};

}  // namespace

LayerType residual_type() {
  return {{"residual",
           "the sum of two layer lists",
           {{"body", OptionType::layer_list, "a list of layers", true},
            {"shortcut", OptionType::layer_list, "a list of layers; the identity by default"}}},
          Takes::anything,
          make_layer<Residual>};
}

}  // namespace convoy::layers
