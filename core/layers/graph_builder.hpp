#pragma once

#include <map>
#include <vector>

#include "core/layers/network.hpp"

namespace convoy::layers {

inline constexpr int no_parameter = -1;

// The graph that layers add their values and ops to.
class GraphBuilder {
 public:
  GraphBuilder(std::vector<ops::Parameter> parameters, const GraphOptions& options, bool training);

  bool training() const { return training_; }
  const GraphOptions& options() const { return options_; }
  ops::Graph& graph() { return graph_; }
  ops::Extent extent(base::ImageShape shape) const;

  ops::ValueId activation(base::ImageShape shape);  // for every sample, in the storage type
  ops::ValueId per_sample(base::DType type, int64_t count, ops::Storage storage = ops::Storage::temporary);
  ops::ValueId reals(int64_t count, ops::Storage storage = ops::Storage::temporary);

  // Each gives no_value for no_parameter, and so does the gradient of a frozen one.
  ops::ValueId master(int parameter);
  ops::ValueId operand(int parameter);
  ops::ValueId gradient(int parameter);

  int next_dropout_stream() { return dropout_streams_++; }

 private:
  ops::ValueId view_of(int parameter, ops::Storage storage, base::DType type);

  ops::Graph graph_;
  GraphOptions options_;
  bool training_;
  int dropout_streams_ = 0;
  std::map<std::pair<int, ops::Storage>, ops::ValueId> views_;
};

}  // namespace convoy::layers
