#include "core/layers/test_flips.hpp"

#include "core/ir/ops/add.hpp"
#include "core/ir/ops/pointwise.hpp"
#include "core/ir/ops/view.hpp"

namespace convoy::layers {
namespace {

struct Mirror {
  bool columns, rows;
};

ValueId mirrored(ir::Builder& builder, ValueId x, base::ImageShape shape, Mirror mirror) {
  const int64_t pixel = shape.channels, row = shape.width * pixel;
  const ir::View view{
      (mirror.rows ? (shape.height - 1) * row : 0) + (mirror.columns ? row - pixel : 0),
      {{shape.height, mirror.rows ? -row : row}, {shape.width, mirror.columns ? -pixel : pixel}, {pixel, 1}}};
  return view.offset == 0 ? x : builder.apply(ir::Gather{{builder.extent(shape), builder.extent(shape), view}, x});
}

}  // namespace

ValueId average_over_flips(const Model& model, ir::Builder& builder, ValueId scores, const Node* left_out,
                           config::Flips flips) {
  if (flips == config::Flips::none) return scores;
  std::vector<Mirror> mirrors{{flips != config::Flips::vertical, flips == config::Flips::vertical}};
  if (flips == config::Flips::both) mirrors.insert(mirrors.end(), {{false, true}, {true, true}});
  const ValueId images = builder.graph.images;
  const ir::Extent extent = builder.extent(model.output.stored);
  for (const Mirror mirror : mirrors) {
    builder.enter("flips", 0);
    builder.restart_layers();
    builder.graph.images = mirrored(builder, images, model.input.stored, mirror);
    ValueId other = lower(model, builder, model.output, left_out);
    builder.graph.images = images;
    builder.enter("flips");
    if (!model.output.flat) other = mirrored(builder, other, model.output.stored, mirror);
    scores = builder.apply(ir::Add{extent, scores, other});
  }
  return builder.apply(ir::Pointwise{{.a = 1.0 / static_cast<double>(mirrors.size() + 1)}, extent, scores});
}

}  // namespace convoy::layers
