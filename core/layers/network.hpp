#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/named_tensors.hpp"
#include "core/config/experiment.hpp"
#include "core/ir/graph.hpp"

namespace convoy::layers {

struct OnnxGraph;

// A layer list, or an imported graph, with its input's size: all that decides a model's graphs.
struct Network {
  std::vector<config::LayerSpec> layers;
  base::ImageShape input;
  std::vector<std::string> freeze;
  std::shared_ptr<const OnnxGraph> imported;  // in place of `layers`
};

// Expands a preset, for `data_classes` unless the spec says otherwise, and checks every option and shape.
// Throws base::InputError, which starts with the layer's origin.
Network make_network(const config::ModelSpec& spec, base::ImageShape input, int data_classes);

base::ImageShape output_shape(const Network& network);

// The network up to a layer, or an imported one up to a node, by its name in the summary. Throws base::InputError,
// which starts with `label`.
Network ending_at(Network network, const std::string& layer, const std::string& label);

// Throws base::InputError if no parameter is left to train.
void check_trainable(const Network& network);

// Throws base::InputError for an entry of a group's `match` that names nothing.
void check_groups(const Network& network, const config::OptimizerSpec& optimizer);

struct GraphOptions {
  int samples = 1;
  base::DType storage_type = base::DType::f32;
  bool sync_batch_norm = false;
  bool keep_outputs = false;                       // fill Graph::outputs while training too
  config::Flips test_flips = config::Flips::none;  // for inference
};

// Forward, the loss, and backward.
ir::Graph training_graph(const Network& network, const config::LossSpec& loss, const GraphOptions& options);

// Forward alone, with each batch norm that follows a convolution folded into it. If `loss` compares the outputs
// with masks, the graph also takes those and scores each pixel.
ir::Graph inference_graph(const Network& network, const GraphOptions& options,
                          config::LossType loss = config::LossType::mse);

// Every parameter and running statistic, drawn from the seed.
base::NamedTensors initial_weights(const Network& network, uint64_t seed);

// Throws base::InputError, which starts with `label`, unless these are exactly the network's tensors.
void check_weights(const Network& network, const base::NamedTensors& weights, const std::string& label);

}  // namespace convoy::layers
