#pragma once

// Analytic gradients against central differences, on one random batch.

#include <string>
#include <vector>

#include "core/layers/network.hpp"
#include "core/plan/executable.hpp"
#include "core/plan/gradcheck/held_kinks.hpp"

namespace convoy::gradcheck {

// A training graph of a few samples, in f64 if the device has it and else in f32.
ir::Graph graph_for(const layers::Network& network, const config::LossSpec& loss, const runtime::Abilities& device);

// The relative error below which a tensor passes.
double tolerance(base::DType type);

struct Row {
  std::string name;
  std::vector<int64_t> shape;
  double analytic = 0, numeric = 0;  // the loss's slope in the direction in which they differ most
  double relative_error = 0;
  bool passed = false;
};

// Each tensor is moved as a whole, along its gradient and in a random direction, so every element takes part in a few
// passes. Zeros and ones hide faults, so biases, scales and all-zero weights get some noise first.
class Checker {
 public:
  Checker(ir::Graph graph, const base::NamedTensors& weights, const runtime::Device& device, uint64_t seed);

  std::vector<int> trainable_parameters() const;
  Row check(int parameter) const;

 private:
  using Reals = std::vector<double>;

  void write_batch(const plan::Executable& plan) const;
  void find_gradients(const plan::Executable& original);
  void anchor_kinks(const plan::Executable& original) const;
  double run(const plan::Executable& plan) const;
  double numeric_slope(int parameter, const Reals& start, const Reals& direction, double step) const;
  Row compare(int parameter, const Reals& direction, double usual_slope) const;

  runtime::Buffer from(const runtime::Buffer& bucket, plan::ParameterLayout::Place place) const;
  Reals read(const runtime::Buffer& buffer, int64_t count) const;
  void write(const runtime::Buffer& buffer, const Reals& values) const;

  HeldKinks graphs_;
  uint64_t seed_;
  runtime::Queue queue_;
  plan::DeviceParameters parameters_;
  plan::Executable held_;
  std::vector<Reals> gradients_;  // by parameter, in the device's order
  double loss_ = 0;
};

}  // namespace convoy::gradcheck
