#pragma once

#include "convoy/dataset.hpp"
#include "convoy/layers.hpp"
#include "convoy/options.hpp"
#include "core/config/layer_spec.hpp"
#include "core/data/dataset.hpp"
#include "parallel/comm/communicator.hpp"

namespace convoy {

struct Layer::Description {
  config::LayerSpec spec;
};

struct Ranks::State {
  std::shared_ptr<parallel::Communicator> communicator;
};

// The way from the public handles to what they hide.
struct Internals {
  static const config::LayerSpec& spec_of(const Layer& layer) { return layer.description_->spec; }
  static void describe(Layer& layer, config::LayerSpec spec) {
    layer.description_ = std::make_shared<Layer::Description>(Layer::Description{std::move(spec)});
  }

  static Ranks ranks_of(std::shared_ptr<parallel::Communicator> communicator) {
    Ranks ranks;
    ranks.state_ = std::make_shared<Ranks::State>(Ranks::State{std::move(communicator)});
    return ranks;
  }
  static std::shared_ptr<parallel::Communicator> communicator_of(const Ranks& ranks) {
    return ranks.state_ ? ranks.state_->communicator : parallel::single_process();
  }

  // The result refers to what `samples` refers to. Labels are read for a `loss`, if there is one. `call` starts any
  // message.
  static std::shared_ptr<const data::Dataset> open(const Samples& samples, const config::LossSpec* loss,
                                                   const std::string& call, bool fingerprinted = true);
};

// From {channels, height, width} or {features}. Throws base::InputError, which starts with `what`.
base::ImageShape image_shape_of(const Shape& sizes, const std::string& what);

}  // namespace convoy
