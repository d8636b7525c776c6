#pragma once

// The table of config keys. A key is one row, which ties it to its variable in an Experiment. Parsing, config.yaml,
// the JSON Schema, what ranks must agree on and what a resumed run may change all follow from that row.

#include "core/config/experiment.hpp"
#include "core/config/fields.hpp"

namespace convoy::config {

// What the table must be told of core/layers, which lies above it. Without one, model.layers is left out.
struct LayerCatalog {
  std::function<Field(std::vector<LayerSpec>&)> layer_list;
  std::vector<std::string> presets;
};

// Every key, tied to `experiment`.
Field experiment_field(Experiment& experiment, const LayerCatalog& catalog);

Field data_field(DataSpec& data);
Field augment_field(AugmentSpec& step);
Field sampling_field(Sampling& sampling);
Field flips_field(Flips& flips);
Field optimizer_field(OptimizerSpec& optimizer);
Field schedule_field(ScheduleSpec& schedule);
Field parallel_field(ParallelSpec& parallel);
Field monitor_field(Monitor& monitor);

}  // namespace convoy::config
