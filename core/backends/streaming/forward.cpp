#include "core/backends/op_run.hpp"
#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"

namespace convoy::backends::streaming {
namespace {

struct ForwardRun {
  OpRun run;
  Extent extent;  // the output's
  const Normalize* normalize = nullptr;
  const Pool* pool = nullptr;
  const Activate* activate = nullptr;
  ValueId addend = no_value;
  bool adds_before = false;
};

ForwardRun match_forward(const Site& site) {
  ForwardRun match{OpRun(site)};
  OpRun& run = match.run;
  match.normalize = run.pass(&Normalize::x, &Normalize::y);
  const Pool* pool = run.next<Pool>();
  if (pool != nullptr && streams(site, pool->shape) &&
      (pool->picked == no_value || pool->source == run.first_input())) {
    match.pool = run.pass(&Pool::x, &Pool::y);
  }
  if (match.pool == nullptr) match.addend = run.add();
  match.adds_before = match.addend != no_value;
  match.activate = run.pass(&Activate::x, &Activate::y);
  if (!match.adds_before) match.addend = run.add();

  if (match.pool != nullptr) {
    match.extent = match.pool->shape.output;
  } else if (match.normalize != nullptr) {
    match.extent = match.normalize->extent;
  } else if (run.count() > 0) {
    match.extent = match.adds_before ? site.op<Add>()->extent : match.activate->extent;
  }
  return match;
}

}  // namespace

size_t covers_forward(const Site& site) {
  const ForwardRun match = match_forward(site);
  const bool masks = tensor_of(match.activate, &Activate::mask).id != no_value;
  return streams(site, match.extent) && (!masks || fills_chunks(match.extent)) ? match.run.count() : 0;
}

Recipe build_forward(const Site& site, const Tuning& tuning) {
  const ForwardRun match = match_forward(site);
  const Normalize* normalize = match.normalize;
  const Tensor mask = tensor_of(match.activate, &Activate::mask), choice = tensor_of(match.pool, &Pool::choice);
  const Tensor picked = tensor_of(match.pool, &Pool::picked);
  KernelLaunch launch = launch_pass(
      site,
      {"streaming/forward.cl", "stream_forward", match.extent, match.pool != nullptr ? &match.pool->shape : nullptr},
      tuning);
  launch.source.define("NORMALIZE", normalize != nullptr)
      .define("ADD_BEFORE", match.adds_before)
      .define("ADD_AFTER", match.addend != no_value && !match.adds_before)
      .define("ACTIVATION", activation_code(match.activate))
      .define("WRITE_MASK", mask.id != no_value)
      .define("WRITE_CHOICE", choice.id != no_value)
      .define("WRITE_PICKED", picked.id != no_value);
  add_arguments(launch,
                {Tensor{match.run.first_input()}, Tensor{match.addend}, Tensor{match.run.tip()}, mask, choice, picked,
                 tensor_of(normalize, &Normalize::moments), tensor_of(normalize, &Normalize::scale),
                 tensor_of(normalize, &Normalize::shift), static_cast<float>(normalize != nullptr ? normalize->eps : 0),
                 tensor_of(normalize, &Normalize::mean_update), tensor_of(normalize, &Normalize::variance_update),
                 Tensor{site.graph.state}});
  return {{launch}};
}

}  // namespace convoy::backends::streaming
