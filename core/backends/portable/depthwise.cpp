// One filter to a channel, by kernels/portable/depthwise.cl.

#include <algorithm>

#include "core/backends/portable/algorithms.hpp"
#include "core/backends/portable/convolution.hpp"
#include "core/backends/streaming/finish.hpp"
#include "core/backends/window_defines.hpp"

namespace convoy::backends::portable {
namespace {

// A strip's source rows are held in registers, so the window must be short.
bool has_short_window(const Window& window) {
  constexpr int most_taps = 7, most_rows = 16, most_stride = 4;
  return window.height <= most_taps && window.width <= most_taps && window.stride_h <= most_stride &&
         (window.height - 1) * window.dilation_h < most_rows && window.pad_top < most_rows;
}

std::optional<Convolution> find_depthwise(const Site& site) {
  const auto found = find_convolution(site, {.elementwise = true, .mask = true});
  if (!found) return std::nullopt;
  const ConvShape& shape = found->shape;
  const bool fits = shape.groups == shape.input.channels && shape.groups == shape.output.channels &&
                    has_short_window(shape.window) && fits_short_index(shape);
  return fits ? found : std::nullopt;
}

// 16 bytes where the channels allow it.
int channels_per_item(const Convolution& convolution) {
  const int channels = convolution.shape.groups;
  if (channels % 8 == 0 && (base::has_16_bits(convolution.type) || convolution.epilogue.writes_mask())) return 8;
  return channels % 4 == 0 ? 4 : 1;
}

// Such work-items need so many registers that few run at once, and they mostly wait for memory. Long strips do more
// for each wait, and small work-groups fill a compute unit better.
bool holds_many_sums(const Convolution& convolution) {
  const Window& window = convolution.shape.window;
  return convolution.pass == Pass::weight_gradient && window.height >= 5 && window.stride_h == 1 &&
         window.dilation_h == 1 && channels_per_item(convolution) == 8;
}

std::vector<Tuning> depthwise_tunings(const Site& site) {
  const Convolution convolution = *find_depthwise(site);
  const int multiple = convolution.pass == Pass::data_gradient ? convolution.shape.window.stride_h : 1;
  const int height = convolution.shape.output.height;
  const bool wants_long_strips =
      holds_many_sums(convolution) && base::round_up(height, 7) * 7 <= base::round_up(height, 4) * 8;
  std::vector<Tuning> tunings;
  for (const int rows : {wants_long_strips ? 7 : 4, 4, 2, 7}) {
    const Tuning tuning{{"strip", static_cast<int>(base::round_up(rows, multiple))}};
    if (std::find(tunings.begin(), tunings.end(), tuning) == tunings.end()) tunings.push_back(tuning);
  }
  return tunings;
}

struct Strips {
  runtime::ProgramSource source;
  int64_t count;
  int runs;  // across the channels
};

Strips cut_into_strips(const Convolution& convolution, int strip) {
  const ConvShape& shape = convolution.shape;
  const Extent& result = convolution.result();
  const int run = channels_per_item(convolution);
  runtime::ProgramSource source = convolution.program("depthwise.cl");
  define_window(source, shape.input, shape.output, shape.window);
  source.define("SAMPLES", result.samples).define("CHANNELS", shape.groups).define("RUN", run).define("STRIP", strip);
  return {source, result.samples * base::ceil_div(result.height, strip) * result.width, shape.groups / run};
}

void append_sliding(Recipe& recipe, const Site& site, const Convolution& convolution, const Strips& strips) {
  const int group = streaming_group_size(site.target.device);
  const int64_t weights = convolution.shape.weight_count();
  const Scratch arranged = recipe.scratch(weights * base::size_of(convolution.type));
  recipe.add(job_launch(site.source("portable/arrange_taps.cl"), "arrange_taps",
                        {convolution.b, arranged, convolution.shape.groups, convolution.shape.window.taps()},
                        base::ceil_div(weights, group), group));
  recipe.mark_last_as_packing();
  recipe.launches.emplace_back(launch_over(strips.count * strips.runs, strips.source, "depthwise",
                                           Arguments{convolution.a, arranged} + convolution.epilogue.arguments(),
                                           group));
}

void append_weight_sums(Recipe& recipe, const Site& site, const Convolution& convolution, Strips strips) {
  constexpr int most_group_runs = 16, groups_per_unit = 6;
  const int least_strips_per_lane = holds_many_sums(convolution) ? 6 : 2;  // to be worth the stores of its sums
  const int most_items = holds_many_sums(convolution) ? 128 : 256;
  const int window_width = convolution.shape.window.width;
  const int allowed_items = std::min(most_items, site.target.device.max_work_group);
  int group_runs = std::min(most_group_runs, allowed_items / window_width);
  while (strips.runs % group_runs != 0) --group_runs;
  const int lanes = allowed_items / (window_width * group_runs), group = lanes * window_width * group_runs;

  const int channel_blocks = strips.runs / group_runs;
  const int64_t wanted_slices = std::max(units_to_fill(site.target) * groups_per_unit / channel_blocks, 1);
  const int64_t slice_strips =
      lanes * std::max<int64_t>(base::ceil_div(strips.count, wanted_slices * lanes), least_strips_per_lane);
  const int64_t slices = base::ceil_div(strips.count, slice_strips);

  strips.source.define("GROUP_RUNS", group_runs).define("SLICE_STRIPS", slice_strips);
  const ConvWeightGradient& op = *site.op<ConvWeightGradient>();
  const int64_t stride = streaming::split_stride(op);
  strips.source.define("BIAS_GRADIENT", op.dbias != no_value).define("SLICE_STRIDE", stride);
  const Scratch partials = recipe.scratch(slices * stride * sizeof(float));
  recipe.launches.emplace_back(launch_over(slices * channel_blocks * group, strips.source, "depthwise_weight_gradient",
                                           {convolution.b, convolution.a, partials, Tensor{site.graph.state}}, group));
  streaming::sum_splits(recipe, site, op, partials, static_cast<int>(slices), convolution.shape.window.taps());
}

Recipe build_depthwise(const Site& site, const Tuning& tuning) {
  const Convolution convolution = *find_depthwise(site);
  const Strips strips = cut_into_strips(convolution, tuning.at("strip"));
  Recipe recipe;
  if (convolution.pass == Pass::weight_gradient) {
    append_weight_sums(recipe, site, convolution, strips);
  } else {
    append_sliding(recipe, site, convolution, strips);
  }
  return recipe;
}

}  // namespace

Variant depthwise_variant() {
  return {.name = "depthwise",
          .covers = [](const Site& site) { return find_depthwise(site).value_or(Convolution{.op_count = 0}).op_count; },
          .build = build_depthwise,
          .tunings = depthwise_tunings,
          .favoured = is_gpu};
}

}  // namespace convoy::backends::portable
