// Writes the parts of kernels/streaming/chain.cl, a statement or two for each op. Names follow the order of use and
// most numbers are arguments, so that layers of one kind share a program.

#include <fmt/core.h>

#include <algorithm>

#include "core/backends/broadcasts.hpp"
#include "core/backends/streaming/chain.hpp"
#include "core/backends/streaming/finish.hpp"
#include "core/backends/streaming/view_code.hpp"
#include "core/ir/ops/drop_samples.hpp"
#include "core/ir/ops/multiply.hpp"
#include "core/ir/ops/pointwise.hpp"

namespace convoy::backends::streaming {
namespace {

std::string float_literal(double value) { return fmt::format("as_float({}u)", std::bit_cast<uint32_t>(float(value))); }

// The other sums are parameters' gradients, whose second stages share launches.
bool is_read_soon(const Op& op) {
  return link_of(op)->sums && (op.as<NormalizeSums>() != nullptr || link_of(op)->by_sample);
}

class ChainWriter {
 public:
  ChainWriter(Recipe& recipe, const Site& site, const Pass& pass, KernelLaunch launch)
      : recipe_(recipe), site_(site), pass_(pass), launch_(std::move(launch)) {
    add_arguments(launch_, {static_cast<uint32_t>(pass.extent.pixels()), Tensor{site.graph.state}});
  }

  // An op that an earlier pass has done stores nothing. The compiler drops it if no later op needs its result.
  void write(const Op& op, bool is_done) {
    if (link_of(op)->sums) return is_done ? void() : write_sums(op);
    const ValueId result = outputs_of(op).front();
    const std::string name = declare(body_, "float8", expression_of(op));
    values_[result] = name;
    if (is_done) return;
    if (site_.escapes(result, site_.ops.size())) {
      body_ += fmt::format("{}[at] = to_piece({}); ", pointer("Piece", Tensor{result}), name);
    }
    if (const auto* norm = op.as<Normalize>(); norm != nullptr && norm->mean_update != no_value) {
      const std::string moments = input("Floats", norm->moments), means = pointer("float", Tensor{norm->mean_update});
      setup_ += fmt::format(
          "if (own.first + own_line() == 0) record_statistics((__global const float*){}, {}, {}, pieces, "
          "state->live); ",
          moments, means, pointer("float", Tensor{norm->variance_update}));
    }
  }

  void add_launches() {
    launch_.source.defines.insert(
        {{"PARAMETERS", parameters_}, {"SETUP", setup_}, {"LOADS", loads_}, {"BODY", body_}, {"FINISH", finish_}});
    launch_.source.define("LOAD_COUNT", load_count_).define("SUM_COUNT", std::ssize(sums_));
    recipe_.add(std::move(launch_));
    const Extent& extent = pass_.extent;
    for (const auto& [op, partial] : sums_) {
      if (op == finished_) continue;
      const ValueId result = outputs_of(*op).front();
      if (const auto* norm = op->as<NormalizeSums>()) {
        finish_normalize_sums(recipe_, site_, *norm, partial, true);
      } else if (link_of(*op)->by_sample) {
        finish_sample_sums(recipe_, site_, partial, extent, divisor_of(*op), result);
      } else {
        finish_parameter_sums(recipe_, site_, partial, extent.channels, result, no_value);
      }
    }
  }

 private:
  std::string parameter(const std::string& type, const Argument& argument) {
    const std::string name = fmt::format("p{}", launch_.arguments.size());
    parameters_ += fmt::format(", {} {}", type, name);
    launch_.arguments.push_back(argument);
    return name;
  }
  std::string pointer(const std::string& type, const Argument& memory) {
    return parameter(fmt::format("__global {}* restrict", type), memory);
  }
  std::string input(const std::string& type, ValueId id) {
    std::string& name = inputs_[{id, type}];
    if (name.empty()) name = pointer("const " + type, Tensor{id});
    return name;
  }

  std::string declare(std::string& part, const char* type, const std::string& expression) {
    const std::string name = fmt::format("v{}", variables_++);
    part += fmt::format("const {} {} = {}; ", type, name, expression);
    return name;
  }
  std::string constant(const std::string& expression, const char* type = "float8") {
    std::string& name = constants_[expression];
    if (name.empty()) name = declare(setup_, type, expression);
    return name;
  }
  std::string by_channel(ValueId id) { return constant(fmt::format("from_floats({}[piece])", input("Floats", id))); }
  std::string by_sample(ValueId id) {
    return constant(fmt::format("from_piece({}[own.sample * pieces + piece])", input("Piece", id)));
  }
  std::string statistics(ValueId moments, double eps) {
    return constant(fmt::format("own_statistics({}, {}, 0, pieces)", input("Floats", moments), float_literal(eps)),
                    "Statistics");
  }

  std::string next_load() { return fmt::format("loaded[{}][i]", load_count_++); }
  std::string value(ValueId id) {
    if (!values_.contains(id)) {
      const std::string load = next_load();
      loads_ += fmt::format("{} = {}[at]; ", load, input("Piece", id));
      values_[id] = fmt::format("from_piece({})", load);
    }
    return values_[id];
  }

  std::string viewed(ValueId id, const Extent& from, bool shared, const ViewCode& view) {
    const std::string place = fmt::format("sample * {} + {}", shared ? 0 : from.pixels() * from.channels, view.place);
    const std::string source =
        view.whole_pieces
            ? fmt::format(fmt::runtime(shared ? "to_piece(from_floats({}[({}) / WIDTH]))" : "{}[({}) / WIDTH]"),
                          input(shared ? "Floats" : "Piece", id), place)
            : fmt::format("{}({}[{}])", shared ? "" : "to_real", input(shared ? "float" : "storage", id), place);
    const std::string load = next_load();
    loads_ += fmt::format("{}({}, {}, ({}), {}) ", view.whole_pieces ? "PICK_PIECE" : "PICK_VALUES", load,
                          pass_.extent.pixels() * pass_.extent.channels, view.picked, source);
    return fmt::format("from_piece({})", load);
  }

  std::string formula(const char* function, const Formula& f, ValueId x) {
    return fmt::format("{}({}, {}, {}, {})", function, static_cast<int>(f.kind), value(x), float_literal(f.a),
                       float_literal(f.b));
  }

  // The sum of (x - mean) * slope and offset, for a batch norm in either direction.
  std::string affine(ValueId x, const std::string& moments, const std::string& slope, const std::string& offset) {
    return fmt::format("(({} - {}.mean) * {} + {})", value(x), moments, slope, offset);
  }

  template <typename Norm>
  std::string norm_factor(const Norm& op) {
    const std::string moments = statistics(op.moments, op.eps);
    return constant(fmt::format("{} * {}.spread_inverse", by_channel(op.scale), moments));
  }

  std::string norm_gradient(const NormalizeGradient& op) {
    const std::string factor = norm_factor(op), direct = fmt::format("{} * {}", factor, value(op.dy));
    if (op.sums == no_value) return direct;
    const std::string moments = statistics(op.moments, op.eps), sums = input("Floats", op.sums);
    const auto share = [&](int row) {
      return fmt::format("{} * mean_of_sums({}, {}, {}, pieces)", factor, sums, input("Floats", op.moments), row);
    };
    const std::string offset = constant(share(0)), slope = constant(share(1) + " * " + moments + ".spread_inverse");
    return direct + " - " + affine(op.x, moments, slope, offset);
  }

  std::string dropped(const DropSamples& op) {
    const std::string stream = parameter("int", op.stream), rate = parameter("float", static_cast<float>(op.rate));
    const std::string gain = parameter("float", static_cast<float>(1 / (1 - op.rate)));
    const std::string kept = constant(fmt::format("keeps_sample(state, own.sample, {}, {})", stream, rate), "bool");
    return fmt::format("{} ? {} * {} : (float8)(0)", kept, value(op.x), gain);
  }

  std::string expression_of(const Op& op) {
    // Loads come in the order of the operands, whichever way a compiler orders the calls below.
    for (const Operand& operand : operands_of(op)) {
      if (!operand.written && operand.samples > 0 && operand.id != link_of(op)->viewed) value(operand.id);
    }
    if (const auto* o = op.as<Add>()) return value(o->a) + " + " + value(o->b);
    if (const auto* o = op.as<Multiply>()) return value(o->a) + " * " + value(o->b);
    if (const auto* o = op.as<Pointwise>()) return formula("formula_chunk", o->formula, o->x);
    if (const auto* o = op.as<PointwiseGradient>()) {
      return value(o->dy) + " * " + formula("formula_slopes", o->formula, o->x);
    }
    if (const auto* o = op.as<Activate>()) {
      return fmt::format("activate_chunk({}, {})", static_cast<int>(o->function), value(o->x));
    }
    if (const auto* o = op.as<ActivateGradient>()) {
      return fmt::format("activate_chunk_gradient({}, {}, {})", static_cast<int>(o->function), value(o->dy),
                         value(o->saved));
    }
    if (const auto* o = op.as<DropSamples>()) return dropped(*o);
    if (const auto* o = op.as<Normalize>()) {
      const std::string factor = norm_factor(*o);
      return affine(o->x, statistics(o->moments, o->eps), factor, by_channel(o->shift));
    }
    if (const auto* o = op.as<NormalizeGradient>()) return norm_gradient(*o);
    if (const auto* o = op.as<PoolGradient>()) return constant(by_sample(o->dy) + " / (float)pixels");
    if (const auto* o = op.as<Gather>()) {
      if (broadcast_channels(o->shape) > 0) return o->shape.shared ? by_channel(o->x) : by_sample(o->x);
      return viewed(o->x, o->shape.input, o->shape.shared, gather_code(o->shape, pass_.width()));
    }
    const Scatter& scatter = *op.as<Scatter>();
    return viewed(scatter.y, scatter.shape.output, false, scatter_code(scatter.shape, pass_.width()));
  }

  void write_sums(const Op& op) {
    const std::string sums = fmt::format("sums[{}]", sums_.size()), term = value(inputs_of(op).front());
    body_ += fmt::format("if (row < live_rows) {}[0] += {}", sums, term);
    if (const auto* norm = op.as<NormalizeSums>()) {
      const std::string moments = statistics(norm->moments, norm->eps);
      body_ += fmt::format(", {}[1] += {} * ({} - {}.mean)", sums, term, value(norm->x), moments);
    }
    body_ += "; ";
    const PartialSums partial =
        allocate_partial_sums(recipe_, static_cast<int64_t>(launch_.grid.groups[1]), pass_.extent.channels);
    const std::string rows = parameter("__global float*", partial.memory);
    finish_ += fmt::format("store_partial_sums({0}[0], {0}[1], all, {1}, pieces); ", sums, rows);
    sums_.emplace_back(&op, partial);
    // A launch has counters for one sum.
    if (finished_ == nullptr && is_read_soon(op) && finishes_sums(site_, pass_)) write_ending(op, rows);
  }

  int64_t divisor_of(const Op& op) const { return op.as<Pool>() != nullptr ? pass_.extent.pixels() : 1; }

  void write_ending(const Op& op, const std::string& rows) {
    finished_ = &op;
    const std::string start = fmt::format("all, {}, {}, pieces * WIDTH", rows, parameter("__global uint*", Counters{}));
    if (const auto* norm = op.as<NormalizeSums>()) {
      finish_ += fmt::format("end_normalize_sums({}, (__global const float*){}, {}", start,
                             input("Floats", norm->moments), float_literal(norm->eps));
      for (const ValueId result : {norm->sums, norm->dscale, norm->dshift})
        finish_ += ", " + pointer("float", Tensor{result});
    } else {
      finish_ += fmt::format("end_sample_sums({}, (rows + span - 1) / span, {}", start,
                             parameter("float", static_cast<float>(divisor_of(op))));
      finish_ += ", " + pointer("storage", Tensor{outputs_of(op).front()});
    }
    finish_ += "); ";
  }

  Recipe& recipe_;
  const Site& site_;
  Pass pass_;
  KernelLaunch launch_;
  std::string parameters_, setup_, loads_, body_, finish_;
  int variables_ = 0, load_count_ = 0;
  std::map<ValueId, std::string> values_;                          // an expression for each
  std::map<std::pair<ValueId, std::string>, std::string> inputs_;  // a parameter for each tensor and type
  std::map<std::string, std::string> constants_;                   // a variable for each expression
  std::vector<std::pair<const Op*, PartialSums>> sums_;
  const Op* finished_ = nullptr;  // the one of them that the kernel adds up itself
};

}  // namespace

void add_chain_pass(Recipe& recipe, const Site& site, const Tuning& tuning, const Pass& whole, size_t first,
                    size_t end) {
  Pass pass = whole;
  pass.sums = std::ranges::any_of(site.ops.subspan(first, end - first), [](const Op& op) { return link_of(op)->sums; });
  pass.may_finish = std::ranges::any_of(site.ops.subspan(first, end - first), is_read_soon);
  // The first of two passes goes up the rows and the second comes down, starting on what is still in the cache.
  pass.descending = end == site.ops.size();
  ChainWriter writer(recipe, site, pass, launch_pass(site, pass, tuning));
  for (size_t index = 0; index < end; ++index) writer.write(site.ops[index], index < first);
  writer.add_launches();
}

}  // namespace convoy::backends::streaming
