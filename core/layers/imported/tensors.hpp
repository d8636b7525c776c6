#pragma once

// The tensors of an ONNX graph while it is imported. Shapes are those of a batch of one sample, and the model runs
// that for each sample. Whatever is wrong throws a base::InputError, to which the caller adds the node.

#include <functional>

#include "core/layers/imported/layout.hpp"
#include "core/layers/model.hpp"

namespace convoy::layers::imported {

// A norm's scale and shift, or a product's bias. A Mul or an Add that follows fills them, however it is spelt.
struct Slots {
  bool has_scale = false;
  int channels = 0, scale = ir::no_parameter, shift = ir::no_parameter;
};

// In a file with a fixed batch above 1: which axis the batch multiplies, counted from 1 at the end, and the step in
// that axis's index from one sample to the next.
struct BatchPlace {
  int64_t from_end = 0, step = 1;
};

// A view of values in the file, or of a model node's result.
struct Tensor {
  Layout layout;
  SharedTensor host;
  std::string initializer;  // the name of `host`, if it may be trained
  TensorInfo stored;
  std::shared_ptr<Slots> slots;
  bool sole = true;       // nothing else reads what it is a view of
  bool is_input = false;  // the model's input, perhaps normalised
  BatchPlace batch;

  Shape shape() const { return layout.shape(); }
  size_t rank() const { return layout.axes.size(); }
  int64_t count() const { return layout.count(); }
  // Whether its values are settled at import.
  bool is_known() const { return host && (initializer.empty() || host->floats.size() == 1); }
  bool is_whole() const { return layout.is_dense(host ? checked_count(host->shape) : stored.stored.count()); }
  Tensor viewed(Layout other) const;
  Tensor transposed(const Shape& permutation) const { return viewed(layout.transposed(permutation)); }
  Tensor broadcast(const Shape& sizes) const { return viewed(layout.broadcast(sizes)); }
  Tensor flipped() const;  // its last two axes swapped
};

using Numbers = std::vector<double>;
using MakeOp = std::function<ir::Op(ir::Builder& builder, const ir::Extent& extent, const Values& x)>;

// Makes tensors, and adds to the model the nodes and parameters that they need.
class Lowering {
 public:
  explicit Lowering(Model& into) : model(into) {}

  // On the host.
  Tensor constant(const Shape& shape, const Numbers& values, int type = OnnxTensor::float32);
  Tensor scalar(double value) { return constant({}, {value}); }
  Numbers numbers(const Tensor& x);
  Shape integers(const Tensor& x);
  std::optional<double> uniform_value(const Tensor& x);  // of a known tensor that has only one
  void spend(int64_t values);                            // refuses a file that asks for too much folding

  // Views, or copies where no view will do.
  Tensor reshape(const Tensor& x, const Shape& shape);
  Tensor slice(const Tensor& x, size_t axis, int64_t first, int64_t length, int64_t step = 1);
  Tensor arrange(const Tensor& x, const Order& order);

  // Its elements in order on the device. If they lie so already, they keep their stored shape unless `exactly`:
  // a fused kernel takes one shape for a pool or a norm and the op before it.
  TensorInfo dense(const Tensor& x, base::ImageShape shape, bool exactly = false);
  TensorInfo image(const Tensor& x, bool exactly);  // of a 1 x C x H x W tensor

  // A node of one op, which gets the extent of `shape`.
  TensorInfo add(std::vector<TensorInfo> inputs, base::ImageShape shape, const MakeOp& make);
  TensorInfo add(Node node);
  // `x`, which lies in the file, as a parameter. A trained one can be claimed once, since one op writes its gradient.
  int claim(const Tensor& x, ir::Parameter parameter);
  bool can_claim(const Tensor& x) const { return x.host && x.is_whole() && (x.sole || x.initializer.empty()); }
  std::shared_ptr<Slots> open_slots(int channels, bool has_scale);

  // Gives norms their missing scales and shifts, and drops the nodes that patterns replaced.
  void finish(const TensorInfo& output);

  Model& model;

 private:
  Tensor copied(const Tensor& x);
  TensorInfo spread(const Tensor& x, base::ImageShape shape);
  void drop_unread_nodes();

  int64_t spent_ = 0;
  std::vector<size_t> node_rows_;
  std::vector<std::shared_ptr<Slots>> norms_;
  std::map<SharedTensor, int> constants_;
  std::map<std::string, TensorInfo> shared_weights_;
  std::optional<std::pair<Tensor, Tensor>> last_copy_;  // of a node's result, and what it was made of
};

// The last size is the channels and the one before it the width.
base::ImageShape image_shape(const Shape& sizes);
Tensor from_image(const TensorInfo& image);

}  // namespace convoy::layers::imported
