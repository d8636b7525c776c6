#pragma once

#include <map>
#include <vector>

#include "core/layers/network.hpp"

namespace convoy::layers {

inline constexpr int no_parameter = -1;

// The graph that layers add their values and ops to.
class GraphBuilder {
 public:
  GraphBuilder(std::vector<ir::Parameter> parameters, const GraphOptions& options, bool training);

  bool training() const { return training_; }
  const GraphOptions& options() const { return options_; }
  ir::Graph& graph() { return graph_; }
  ir::Extent extent(base::ImageShape shape) const;

  ir::ValueId activation(base::ImageShape shape);  // for every sample, in the storage type
  ir::ValueId per_sample(base::DType type, int64_t count, ir::Storage storage = ir::Storage::temporary);
  ir::ValueId reals(int64_t count, ir::Storage storage = ir::Storage::temporary);

  // Each gives no_value for no_parameter, and so does the gradient of a frozen one.
  ir::ValueId master(int parameter);
  ir::ValueId operand(int parameter);
  ir::ValueId gradient(int parameter);

  int next_dropout_stream() { return dropout_streams_++; }

 private:
  ir::ValueId view_of(int parameter, ir::Storage storage, base::DType type);

  ir::Graph graph_;
  GraphOptions options_;
  bool training_;
  int dropout_streams_ = 0;
  std::map<std::pair<int, ir::Storage>, ir::ValueId> views_;
};

}  // namespace convoy::layers
