#pragma once

// An op is one entry: a struct in core/ir/ops whose fields are its geometry and its values, with these members.
//
//   Operands operands() const          the shape rule: each value's role and size. Its first result comes first
//   std::string describe() const       its kind and geometry. Tuning tables are keyed by this text
//   static constexpr auto plain_name   the name of its reference kernel in profiles and in the self-test
//   void plain(Recipe&, const KernelContext&) const    the launches of that kernel
//   void backward(Backward&, ValueId dy)               the gradient rule, if gradients flow through it
//   double flops() const                               its cost, if arithmetic and not memory bounds it
//
// Conventions:
// - An op states its own geometry; a value is only storage, so reshaping is free.
// - Activations, their gradients and convolution weights have the graph's storage type (f32, bf16, f16, f64). All else
//   (biases, scales, moments, sums, parameter gradients, totals) has its real type: f64 in an f64 graph, else f32.
// - Samples past StepState::live hold anything, NaN included. An op that sums over samples skips them by selection.
// - An op overwrites the whole of its results. One that works in place lists a value as read and as written.
// - A field marked "optional" may be no_value.

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <typeinfo>

#include "core/ir/operand.hpp"

namespace convoy::ir {

class Backward;
struct KernelContext;
struct Recipe;

// Holds any entry by value.
class Op {
 public:
  template <typename Kind>
  requires requires(const Kind& kind) { kind.operands(); }
  Op(Kind kind, std::string layer_name = "", int index = 0)
      : layer(std::move(layer_name)), layer_index(index), entry_(std::make_unique<Holder<Kind>>(std::move(kind))) {}
  Op(const Op& other) : layer(other.layer), layer_index(other.layer_index), entry_(other.entry_->copy()) {}
  Op(Op&&) = default;
  Op& operator=(Op other) {
    layer = std::move(other.layer);
    layer_index = other.layer_index;
    entry_ = std::move(other.entry_);
    return *this;
  }

  // Null if it is of another kind.
  template <typename Kind>
  const Kind* as() const {
    return kind() == typeid(Kind) ? &static_cast<const Holder<Kind>&>(*entry_).op : nullptr;
  }
  template <typename Kind>
  Kind* as() {
    return kind() == typeid(Kind) ? &static_cast<Holder<Kind>&>(*entry_).op : nullptr;
  }
  const std::type_info& kind() const { return entry_->kind(); }

  std::string_view plain_name() const { return entry_->plain_name(); }  // empty for an op that is no kernel
  void plain(Recipe& recipe, const KernelContext& context) const { entry_->plain(recipe, context); }
  bool has_gradient_rule() const { return entry_->has_gradient_rule(); }
  void backward(Backward& pass, ValueId dy) { entry_->backward(pass, dy); }
  double flops() const { return entry_->flops(); }
  void set_samples(int samples) { entry_->set_samples(samples); }
  void set_operand(const Operand& operand, ValueId id) { *const_cast<ValueId*>(operand.field) = id; }

  friend Operands operands_of(const Op& op);
  friend std::string describe(const Op& op);

  std::string layer;    // the name of the layer that it serves, as "4.body.1". Names need not be unique
  int layer_index = 0;  // rises through the forward pass, alike in every graph of one model

 private:
  struct Entry {
    virtual ~Entry() = default;
    virtual std::unique_ptr<Entry> copy() const = 0;
    virtual const std::type_info& kind() const = 0;
    virtual Operands operands() const = 0;
    virtual std::string describe() const = 0;
    virtual std::string_view plain_name() const = 0;
    virtual void plain(Recipe& recipe, const KernelContext& context) const = 0;
    virtual bool has_gradient_rule() const = 0;
    virtual void backward(Backward& pass, ValueId dy) = 0;
    virtual double flops() const = 0;
    virtual void set_samples(int samples) = 0;
  };

  template <typename Kind>
  struct Holder final : Entry {
    static constexpr bool is_kernel = requires { Kind::plain_name; };
    static constexpr bool differentiable = requires { &Kind::backward; };

    explicit Holder(Kind held) : op(std::move(held)) {}

    std::unique_ptr<Entry> copy() const override { return std::unique_ptr<Entry>(new Holder(op)); }
    const std::type_info& kind() const override { return typeid(Kind); }
    Operands operands() const override { return op.operands(); }
    std::string describe() const override { return op.describe(); }
    std::string_view plain_name() const override {
      if constexpr (is_kernel) return Kind::plain_name;
      return {};
    }
    void plain([[maybe_unused]] Recipe& recipe, [[maybe_unused]] const KernelContext& context) const override {
      if constexpr (is_kernel) op.plain(recipe, context);
    }
    bool has_gradient_rule() const override { return differentiable; }
    void backward([[maybe_unused]] Backward& pass, [[maybe_unused]] ValueId dy) override {
      if constexpr (differentiable) return op.backward(pass, dy);
      throw std::logic_error(op.describe() + " has no gradient rule");
    }
    double flops() const override {
      if constexpr (requires { op.flops(); }) return op.flops();
      return 0;
    }
    void set_samples([[maybe_unused]] int samples) override {
      if constexpr (requires { op.shape; }) op.shape.input.samples = op.shape.output.samples = samples;
      if constexpr (requires { op.extent; }) op.extent.samples = samples;
      if constexpr (requires { op.samples; }) op.samples = samples;
    }

    Kind op;
  };

  std::unique_ptr<Entry> entry_;
};

// None of these lists holds no_value or the StepState, which any op may read.
Operands operands_of(const Op& op);
std::vector<ValueId> inputs_of(const Op& op);
std::vector<ValueId> outputs_of(const Op& op);

// As "convolve 8x5x5x3 -> 3x3x4 3x3/1". Equal text, equal work.
std::string describe(const Op& op);

// For describe(): " +name" if an optional value is there.
std::string note(ValueId optional, const char* name);

}  // namespace convoy::ir
