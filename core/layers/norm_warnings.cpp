#include "core/layers/norm_warnings.hpp"

#include <fmt/core.h>

#include "core/ir/ops/batch_norm.hpp"
#include "core/ir/ops/group_norm.hpp"
#include "core/layers/model.hpp"

namespace convoy::layers {

void warn_of_norms_over_one_value(const Network& network, int64_t batch_size, int micro_batch, bool sync_batch_norm,
                                  const base::Log& log) {
  const Model model = resolve(network);
  ir::Builder builder({.samples = 1, .parameters = model.parameters}, {.training = true});
  builder.graph.images = builder.per_sample(builder.graph.storage_type, model.input.stored.count());
  lower(model, builder, model.output);

  const bool has_lone_sample = sync_batch_norm ? batch_size == 1 : (batch_size - 1) % micro_batch == 0;
  for (const ir::Op& op : builder.graph.ops) {
    if (const auto* batch = op.as<ir::Moments>(); batch != nullptr && batch->extent.pixels() == 1 && has_lone_sample) {
      return log.warning(fmt::format(
          "layer {} (batch_norm) sees one value in a micro-batch of one sample, and then passes on only its bias; "
          "choose train.batch_size ({}) and train.micro_batch ({}) so that no sample is alone, or use group_norm",
          op.layer, batch_size, micro_batch));
    }
    if (const auto* group = op.as<ir::GroupNormalize>(); group != nullptr && group->extent.count() == group->groups) {
      return log.warning(fmt::format(
          "layer {} (group_norm) has one value in each group, so it passes on only its bias; use fewer groups",
          op.layer));
    }
  }
}

}  // namespace convoy::layers
