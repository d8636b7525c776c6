#include "core/backends/matrix/passes.hpp"
#include "core/backends/matrix/units.hpp"
#include "core/backends/op_run.hpp"

namespace convoy::backends::matrix {
namespace {

struct DenseRun {
  OpRun run;
  const Convolve* dense = run.pass(&Convolve::x, &Convolve::y);
  const Activate* activate = run.pass(&Activate::x, &Activate::y);
};

runtime::Grid dense_grid(const Extent& output) {
  return {{static_cast<size_t>(output.channels / 8), static_cast<size_t>(base::ceil_div(output.samples, 16)), 1},
          {512, 1, 1}};
}

}  // namespace

size_t covers_deep_dense(const Site& site, Instruction instruction) {
  // Past this many work-groups, they read so much twice that the tile is faster.
  constexpr size_t most_groups = 264, least_depth = 512;
  const DenseRun match{OpRun(site)};
  if (match.dense == nullptr || !fits(site, instruction, match.dense->shape)) return 0;
  const ConvShape& shape = match.dense->shape;
  const Extent &input = shape.input, &output = shape.output;
  const runtime::Grid grid = dense_grid(output);
  const bool is_deep =
      static_cast<size_t>(input.channels) >= least_depth && grid.groups[0] * grid.groups[1] <= most_groups;
  return shape.is_dense() && is_deep && input.channels % 8 == 0 && output.channels % 8 == 0 ? match.run.count() : 0;
}

Recipe build_deep_dense(const Site& site, Instruction instruction) {
  const DenseRun match{OpRun(site)};
  runtime::ProgramSource source = site.source("matrix/deep_dense.cl");
  define_shape(source, match.dense->shape);
  define_units(source, site, instruction);
  source.define("ACTIVATION", activation_code(match.activate));
  return {{KernelLaunch{source,
                        "deep_dense",
                        {Tensor{match.dense->x}, Tensor{match.dense->weight}, Tensor{match.dense->bias},
                         Tensor{match.run.tip()}, tensor_of(match.activate, &Activate::mask)},
                        dense_grid(match.dense->shape.output)}}};
}

}  // namespace convoy::backends::matrix
