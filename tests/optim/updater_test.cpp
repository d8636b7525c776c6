#include <gtest/gtest.h>

#include <cmath>

#include "core/base/random.hpp"
#include "core/ir/ops/custom.hpp"
#include "core/ir/step_state.hpp"
#include "core/plan/host_values.hpp"
#include "core/plan/optimizer/update.hpp"
#include "tests/support/device.hpp"

namespace convoy::plan {
namespace {

using base::NamedTensors;
using config::OnNonFinite;
using config::OptimizerSpec;
using config::OptimizerType;
using ir::outcome_slots;
using ir::ParameterRole;
using ir::StepOutcome;
using testing::test_device;
using testing::test_queue;

constexpr float statistic_momentum = 0.25;

ir::Graph graph_with_gradients() {
  ir::Graph graph;
  graph.parameters = {{"conv", {37, 17, 3, 3}, ParameterRole::weight, 9},
                      {"bias", {37}, ParameterRole::bias_or_norm},
                      {"frozen", {5}, ParameterRole::weight, 1, true},
                      {"running", {16}, ParameterRole::running_statistic, 1, false, statistic_momentum},
                      {"dense", {3, 101}, ParameterRole::weight}};
  for (const int parameter : {3, 4, 1, 0}) {
    const ir::ValueId gradient = graph.add({.storage = ir::Storage::gradient, .parameter = parameter});
    graph.ops.push_back({ir::Custom{.outputs = {gradient}}});
  }
  return graph;
}

NamedTensors random_tensors(uint64_t seed) {
  base::Random random(seed, base::RandomUse::synthetic);
  NamedTensors tensors;
  for (const ir::Parameter& parameter : graph_with_gradients().parameters) {
    base::HostTensor& tensor = tensors[parameter.name] = {parameter.shape, std::vector<float>(parameter.count())};
    for (float& value : tensor.values) value = static_cast<float>(random.normal());
  }
  return tensors;
}

struct StepInput {
  NamedTensors gradients;
  float loss = 3, samples = 8, statistic_samples = 4;
};

struct RigOptions {
  uint64_t bucket_bytes = 1 << 20;
  OnNonFinite on_non_finite = OnNonFinite::stop;
  runtime::Device device = test_device();
  OtherPartials others;
  bool averages = false;
  base::DType storage_type = base::DType::bf16;
  std::optional<plan::OverlapRules> overlap;
};

class Rig {
 public:
  explicit Rig(const OptimizerSpec& spec, const RigOptions& options = {})
      : parameters(plan::allocate_parameters(options.device,
                                             plan::lay_out_parameters(graph_with_gradients(), {options.bucket_bytes}),
                                             options.storage_type)),
        step_state(options.device.allocate(sizeof(ir::StepState))),
        optimizer(options.device, parameters.layout, spec, parameters.layout.parameters, options.others),
        average(allocate_average(options.device, parameters)),
        updater(compile_update(options.device, parameters, optimizer, step_state,
                               {options.on_non_finite,
                                options.averages ? &average : nullptr,
                                0.5,
                                base::DType::f32,
                                {.overlap = options.overlap}})),
        learning_rate_(static_cast<float>(spec.lr)) {
    plan::upload_weights(test_queue(), parameters, random_tensors(0));
    plan::upload_weights(test_queue(), average, random_tensors(0));
  }

  StepOutcome step(const StepInput& input) {
    const plan::ParameterLayout& layout = parameters.layout;
    plan::FlatArrays flat = plan::flatten(layout, input.gradients);
    flat[layout.places[3].bucket][layout.places[3].offset + 16] = input.statistic_samples;
    flat[layout.totals.bucket][layout.totals.offset + ir::total_loss] = input.loss;
    flat[layout.totals.bucket][layout.totals.offset + ir::total_samples] = input.samples;
    for (int i = 0; i <= layout.totals.bucket; ++i) {
      plan::write_as<float>(test_queue(), parameters.buckets[i].gradient, base::DType::f32, flat[i]);
    }
    const ir::StepState state{.batch_samples = 8, .step = ++steps_, .learning_rate = learning_rate_};
    test_queue().write_and_wait(step_state, 0, std::as_bytes(std::span(&state, 1)));
    updater.enqueue_all(test_queue());
    return testing::download<StepOutcome>(optimizer.outcomes)[steps_ % outcome_slots];
  }
  NamedTensors weights() const { return plan::download_weights(test_queue(), parameters); }

  plan::DeviceParameters parameters;
  runtime::Buffer step_state;
  OptimizerState optimizer;
  plan::DeviceParameters average;
  Executable updater;

 private:
  float learning_rate_;
  int steps_ = 0;
};

// PyTorch's documented algorithms, in double.
class Reference {
 public:
  explicit Reference(const OptimizerSpec& spec) : spec_(spec) {
    for (const auto& [name, tensor] : random_tensors(0)) {
      for (const float value : tensor.values) elements[name].push_back({value});
    }
  }

  double step(const StepInput& input) {
    ++steps_;
    const double rescale = 8 / input.samples;
    double squares = 0;
    for (const char* name : trained) {
      for (const float gradient : input.gradients.at(name).values) squares += std::pow(gradient * rescale, 2);
    }
    const double norm = std::sqrt(squares);
    const double scale = rescale * (spec_.clip_norm ? std::min(1.0, *spec_.clip_norm / (norm + 1e-6)) : 1);
    for (const std::string name : trained) {
      const double decay = name != "bias" || spec_.decay_norm_and_bias ? spec_.weight_decay : 0;
      for (size_t i = 0; i < elements[name].size(); ++i) {
        update(elements[name][i], input.gradients.at(name).values[i] * scale, decay);
      }
    }
    for (size_t i = 0; i < elements["running"].size(); ++i) {
      double& value = elements["running"][i].weight;
      value += statistic_momentum * (input.gradients.at("running").values[i] / input.statistic_samples - value);
    }
    return norm;
  }

  struct Element {
    double weight = 0, first = 0, second = 0;
  };
  std::map<std::string, std::vector<Element>> elements;

 private:
  void update(Element& e, double gradient, double decay) const {
    if (spec_.type == OptimizerType::adamw) {
      e.weight *= 1 - spec_.lr * decay;
    } else {
      gradient += decay * e.weight;
    }
    if (spec_.type == OptimizerType::sgd) {
      e.first = spec_.momentum * e.first + gradient;
      e.weight -= spec_.lr * (spec_.nesterov ? gradient + spec_.momentum * e.first : e.first);
      return;
    }
    const auto [beta1, beta2] = spec_.betas;
    e.first = beta1 * e.first + (1 - beta1) * gradient;
    e.second = beta2 * e.second + (1 - beta2) * gradient * gradient;
    e.weight -= spec_.lr * e.first / (1 - std::pow(beta1, steps_)) /
                (std::sqrt(e.second / (1 - std::pow(beta2, steps_))) + spec_.eps);
  }

  static constexpr const char* trained[] = {"conv", "bias", "dense"};
  OptimizerSpec spec_;
  int steps_ = 0;
};

const OptimizerSpec clipped_nesterov{
    .lr = 0.1, .momentum = 0.9, .nesterov = true, .weight_decay = 0.1, .decay_norm_and_bias = false, .clip_norm = 5};
const OptimizerSpec clipped_adamw{.type = OptimizerType::adamw, .lr = 0.01, .weight_decay = 0.5, .clip_norm = 5};

TEST(Updater, FollowsPyTorchsArithmetic) {
  const OptimizerSpec adam{.type = OptimizerType::adam, .betas = {0.8, 0.99}, .eps = 1e-3, .weight_decay = 0.1};
  for (const OptimizerSpec& spec :
       {OptimizerSpec{}, OptimizerSpec{.momentum = 0.5, .weight_decay = 0.2, .clip_norm = 1e6}, clipped_nesterov, adam,
        clipped_adamw}) {
    Rig rig(spec);
    Reference reference(spec);
    for (int step = 1; step <= 7; ++step) {
      const StepInput input{.gradients = random_tensors(step), .samples = step == 2 ? 5.0F : 8.0F};
      const StepOutcome outcome = rig.step(input);
      EXPECT_NEAR(outcome.gradient_norm, reference.step(input), 1e-4);
      EXPECT_EQ(outcome.updates, step);
      EXPECT_EQ(outcome.loss_sum, input.loss);
    }
    for (const auto& [name, tensor] : rig.weights()) {
      for (size_t i = 0; i < tensor.values.size(); ++i) {
        ASSERT_NEAR(tensor.values[i], reference.elements[name][i].weight, 2e-6) << name << " " << i;
      }
    }
  }
}

TEST(Updater, GivesTheSameBitsForAnyBucketSizeAndKindOfDevice) {
  const runtime::Device as_gpu = testing::limited_test_device("work_group=64,as_gpu=1");
  for (const OptimizerSpec& spec : {clipped_nesterov, clipped_adamw}) {
    Rig whole(spec), pieces(spec, {.bucket_bytes = 1}), grouped(spec, {.bucket_bytes = 4096, .device = as_gpu});
    EXPECT_EQ(whole.updater.launch_count(), 2U);
    EXPECT_EQ(pieces.updater.launch_count(), 10U);
    for (int step = 1; step <= 3; ++step) {
      const float norm = whole.step({random_tensors(step)}).gradient_norm;
      EXPECT_EQ(pieces.step({random_tensors(step)}).gradient_norm, norm);
      EXPECT_EQ(grouped.step({random_tensors(step)}).gradient_norm, norm);
    }
    EXPECT_TRUE(whole.weights() == pieces.weights());
    EXPECT_TRUE(whole.weights() == grouped.weights());
  }
}

TEST(Updater, RefreshesTheBf16Copies) {
  Rig rig(clipped_nesterov);
  rig.step({random_tensors(1)});
  const plan::DeviceParameters::Bucket& bucket = rig.parameters.buckets[0];
  const auto masters = testing::download<float>(bucket.master);
  const auto copies = testing::download<uint16_t>(bucket.rounded_copy);
  for (int64_t i = rig.parameters.layout.places[4].offset; i < std::ssize(masters); ++i) {
    ASSERT_EQ(copies[i], base::to_bf16(masters[i])) << i;
  }
}

StepInput scaled_input(uint64_t seed, float factor) {
  StepInput input{random_tensors(seed)};
  for (const char* name : {"conv", "bias", "dense"}) {
    for (float& value : input.gradients[name].values) value *= factor;
  }
  return input;
}

TEST(Updater, TakesTheLossScaleOutAndRefreshesTheF16Copies) {
  Rig scaled(clipped_adamw, {.averages = true, .storage_type = base::DType::f16}), plain(clipped_adamw);
  EXPECT_EQ(scaled.step(scaled_input(1, 65536)).gradient_norm, plain.step({random_tensors(1)}).gradient_norm);
  EXPECT_TRUE(scaled.weights() == plain.weights());
  for (const plan::DeviceParameters* parameters : {&scaled.parameters, &scaled.average}) {
    const auto masters = testing::download<float>(parameters->buckets[0].master);
    const auto copies = testing::download<uint16_t>(parameters->buckets[0].rounded_copy);
    for (int64_t i = parameters->layout.places[4].offset; i < std::ssize(masters); ++i)
      ASSERT_EQ(copies[i], base::to_f16(masters[i])) << i;
  }
}

TEST(Updater, HalvesTheLossScaleAtAnOverflowAndDoublesItAfterAStretch) {
  Rig rig(clipped_nesterov, {.bucket_bytes = 1, .storage_type = base::DType::f16});
  StepInput overflowing = scaled_input(1, 4);
  overflowing.gradients["conv"].values[0] = INFINITY;
  rig.optimizer.restart_from(test_queue(), 0, {2, ir::LossScale::steps_to_double - 2});
  EXPECT_EQ(rig.step(scaled_input(1, 2)).loss_scale, (ir::LossScale{2, ir::LossScale::steps_to_double - 1}));
  EXPECT_EQ(rig.step(scaled_input(2, 2)).loss_scale, (ir::LossScale{4, 0}));

  const NamedTensors before = rig.weights();
  const StepOutcome skipped = rig.step(overflowing);
  EXPECT_TRUE(skipped.non_finite && skipped.overflowed);
  EXPECT_EQ(skipped.loss_scale, (ir::LossScale{2, 0}));
  EXPECT_TRUE(rig.weights() == before);
  EXPECT_EQ(rig.step(scaled_input(3, 2)).updates, 3);

  // With no scale left to blame, it is a fault, and stops the run.
  EXPECT_TRUE(rig.step(overflowing).overflowed);
  EXPECT_FALSE(rig.step(overflowing).overflowed);
  EXPECT_TRUE(rig.step(scaled_input(4, 1)).non_finite);
}

TEST(Updater, ANonFiniteLossIsNoOverflow) {
  Rig rig(clipped_nesterov, {.storage_type = base::DType::f16});
  const StepOutcome outcome = rig.step({.gradients = random_tensors(1), .loss = NAN});
  EXPECT_TRUE(outcome.non_finite && !outcome.overflowed);
  EXPECT_EQ(outcome.loss_scale, ir::LossScale{});
}

TEST(Updater, SkipsAStepWithAnythingNonFinite) {
  Rig rig(clipped_adamw, {.bucket_bytes = 1, .on_non_finite = OnNonFinite::skip}), unbroken(clipped_adamw);
  for (const char* name : {"conv", "bias", "running"}) {
    for (const float poison : {NAN, INFINITY}) {
      StepInput input{random_tensors(1)};
      input.gradients[name].values.back() = poison;
      EXPECT_TRUE(rig.step(input).non_finite) << name;
    }
  }
  EXPECT_TRUE(rig.step({.gradients = random_tensors(1), .loss = INFINITY}).non_finite);
  EXPECT_EQ(rig.step({random_tensors(2)}).updates, 1);
  unbroken.step({random_tensors(2)});
  EXPECT_TRUE(rig.weights() == unbroken.weights());
}

// LARS for the filters, and `other` for the rest.
OptimizerSpec scaled_groups(OptimizerType other) {
  OptimizerSpec spec = config::default_optimizer(other);
  spec.clip_norm = 5;
  spec.groups = {{.match = {"conv"}, .type = OptimizerType::lars, .weight_decay = 0.1}};
  return spec;
}

TEST(Updater, ScalesTensorsAlikeOnAnyKindOfDevice) {
  const OptimizerSpec spec = scaled_groups(OptimizerType::lamb);
  const runtime::Device as_gpu = testing::limited_test_device("work_group=64,as_gpu=1");
  Rig whole(spec, {.averages = true}), grouped(spec, {.bucket_bytes = 4096, .device = as_gpu, .averages = true});
  for (int step = 1; step <= 2; ++step) {
    whole.step({random_tensors(step)});
    grouped.step({random_tensors(step)});
  }
  EXPECT_TRUE(whole.weights() == grouped.weights());
  EXPECT_TRUE(download_weights(test_queue(), whole.average) == download_weights(test_queue(), grouped.average));
}

TEST(Updater, ASkippedStepLeavesNoTraceInMuonOrTheAverage) {
  const OptimizerSpec spec = scaled_groups(OptimizerType::muon);
  Rig rig(spec, {.on_non_finite = OnNonFinite::skip, .averages = true}), unbroken(spec, {.averages = true});
  StepInput poisoned{random_tensors(3)};
  poisoned.gradients["dense"].values[0] = NAN;
  for (int step = 1; step <= 2; ++step) {
    rig.step({random_tensors(step)});
    EXPECT_TRUE(rig.step(poisoned).non_finite);
    unbroken.step({random_tensors(step)});
  }
  EXPECT_TRUE(rig.weights() == unbroken.weights());
  EXPECT_TRUE(download_weights(test_queue(), rig.average) == download_weights(test_queue(), unbroken.average));
}

TEST(Updater, MuonGivesTheSameBitsOnTwoQueues) {
  const OptimizerSpec spec = scaled_groups(OptimizerType::muon);
  Rig on_one(spec), on_two(spec, {.overlap = plan::OverlapRules{}});
  for (int step = 1; step <= 2; ++step) {
    on_one.step({random_tensors(step)});
    on_two.step({random_tensors(step)});
  }
  EXPECT_TRUE(on_one.weights() == on_two.weights());
}

TEST(Updater, StaysStoppedUntilRestarted) {
  Rig rig(clipped_nesterov);
  rig.step({.gradients = random_tensors(1), .loss = NAN});
  EXPECT_TRUE(rig.step({random_tensors(2)}).non_finite);
  EXPECT_TRUE(rig.weights() == random_tensors(0));
  rig.optimizer.restart_from(test_queue(), 41);
  EXPECT_EQ(rig.step({random_tensors(2)}).updates, 42);
}

TEST(Updater, MovesNothingThatHasNoSamples) {
  Rig rig(clipped_nesterov);
  const StepOutcome outcome = rig.step({.gradients = random_tensors(1), .samples = 0});
  EXPECT_FALSE(outcome.non_finite);
  EXPECT_EQ(outcome.updates, 0);
  EXPECT_TRUE(rig.weights() == random_tensors(0));
  rig.step({.gradients = random_tensors(1), .statistic_samples = 0});
  EXPECT_TRUE(rig.weights().at("running") == random_tensors(0).at("running"));
}

TEST(Updater, CountsOtherUpdatersPartialNorms) {
  Rig alone(clipped_nesterov), stage(clipped_nesterov, {.others = {1, 1}});
  std::vector<float> partials(partial_count(stage.parameters.layout) + 2);
  partials.front() = 900;
  partials.back() = 1600;
  plan::write_as<float>(test_queue(), stage.optimizer.partials, base::DType::f32, partials);
  EXPECT_NEAR(stage.step({random_tensors(1)}).gradient_norm,
              std::hypot(alone.step({random_tensors(1)}).gradient_norm, 50), 1e-4);
}

}  // namespace
}  // namespace convoy::plan
