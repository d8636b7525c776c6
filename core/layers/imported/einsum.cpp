// Einsum, as transposes, matrix products and sums.

#include <algorithm>
#include <cctype>

#include "core/layers/imported/call.hpp"
#include "core/layers/imported/primitives.hpp"

namespace convoy::layers::imported {
namespace {

constexpr std::string_view ellipsis = "...";
// The labels of the axes that an ellipsis hides. They are aligned at the end, as axes broadcast.
constexpr std::string_view hidden_labels = "0123456789";

// A label for each axis of each tensor.
struct Equation {
  std::vector<std::string> inputs;
  std::string output;
};

bool has_label(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

std::string labels_of(std::string term, size_t hidden) {
  const size_t place = term.find(ellipsis);
  if (place != std::string::npos) term.erase(place, ellipsis.size());
  const auto is_single_letter = [&](char label) {
    return std::isalpha(static_cast<unsigned char>(label)) != 0 && std::ranges::count(term, label) == 1;
  };
  base::require(std::ranges::all_of(term, is_single_letter),
                "its equation must give each axis of a tensor a letter of its own");
  if (place == std::string::npos) return term;
  base::require(hidden <= hidden_labels.size(), "its equation does not suit its inputs");
  return term.insert(place, hidden_labels.substr(hidden_labels.size() - hidden));
}

Equation equation_of(const Call& call) {
  std::string text = call.text("equation", "");
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string terms = text.substr(0, arrow);
  base::require(std::ranges::count(terms, ',') + 1 == std::ssize(call.node.inputs),
                "its equation needs a term for each input");
  Equation equation;
  std::string all;
  for (size_t input = 0, first = 0; input < call.node.inputs.size(); ++input) {
    const std::string term = terms.substr(first, terms.find(',', first) - first);
    first += term.size() + 1;
    all += equation.inputs.emplace_back(labels_of(term, call[input].rank() + ellipsis.size() - term.size()));
    base::require(equation.inputs.back().size() == call[input].rank(), "its equation does not suit its inputs");
  }
  const auto is_given = [&](char label) { return has_label(all, label); };
  const size_t hidden = std::ranges::count_if(hidden_labels, is_given);
  equation.output = labels_of(arrow == std::string::npos ? std::string(ellipsis) : text.substr(arrow + 2), hidden);
  base::require(std::ranges::all_of(equation.output, is_given), "its equation's result has a label that no input has");
  for (char label = 'A'; arrow == std::string::npos && label <= 'z'; ++label) {
    if (std::ranges::count(all, label) == 1) equation.output += label;
  }
  return equation;
}

// The label of the axis that a fixed batch multiplies, or 0.
char batch_label(const Call& call, const Equation& equation) {
  for (size_t input = 0; input < equation.inputs.size(); ++input) {
    const int64_t from_end = call[input].batch.from_end;
    if (from_end > 0) return equation.inputs[input][call[input].rank() - from_end];
  }
  return 0;
}

int64_t place_from_end(const std::string& labels, char label) {
  return has_label(labels, label) ? static_cast<int64_t>(labels.size() - labels.find(label)) : 0;
}

// `x` with an axis for each of `order`'s labels, of size 1 where it has none.
Tensor aligned(Lowering& to, const Tensor& x, const std::string& labels, const std::string& order) {
  Shape shape = x.shape(), permutation;
  for (const char label : order) {
    permutation.push_back(has_label(labels, label) ? static_cast<int64_t>(labels.find(label)) : std::ssize(shape));
    if (!has_label(labels, label)) shape.push_back(1);
  }
  return to.reshape(x, shape).transposed(permutation);
}

Shape joined(std::initializer_list<Shape> lists) {
  Shape all;
  for (const Shape& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

// The product of two aligned tensors, summed over the axes that both have and that are not `needed` later.
Tensor contract(Lowering& to, const Tensor& a, const Tensor& b, const std::string& order, const std::string& needed) {
  const Shape left = a.shape(), right = b.shape();
  Shape shape = broadcast_shapes(left, right), stack, rows, columns, depth;
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) {
    Shape& shared = has_label(needed, order[axis]) ? stack : depth;
    (right[axis] == 1 ? rows : left[axis] == 1 ? columns : shared).push_back(axis);
  }
  if (depth.empty()) return times(to, a, b);
  const auto size = [&](const Shape& axes) { return checked_count(permuted(shape, axes)); };
  const auto matrices = [&](const Tensor& x, const Shape& down, const Shape& across, const Shape& absent) {
    Shape sizes{size(down), size(across)};
    if (!stack.empty()) sizes.insert(sizes.begin(), size(stack));
    return to.reshape(x.transposed(joined({stack, down, across, absent})), sizes);
  };
  const Tensor first = matrices(a, rows, depth, columns), second = matrices(b, depth, columns, rows);
  for (const int64_t axis : depth) shape[axis] = 1;
  const Shape moved = joined({stack, rows, columns, depth});
  return to.reshape(matmul(to, first, second), permuted(shape, moved)).transposed(inverse(moved));
}

Tensor einsum(Call& call) {
  Lowering& to = call.to;
  const Equation equation = equation_of(call);
  const char batch = batch_label(call, equation);
  base::require(batch == 0 || has_label(equation.output, batch), "it sums over the samples of a batch");
  std::string order = equation.output;
  for (const std::string& labels : equation.inputs) {
    for (const char label : labels) {
      if (!has_label(order, label)) order += label;
    }
  }
  const auto operand = [&](size_t input) {
    call.batch.from_end = place_from_end(equation.inputs[input], batch);
    return aligned(to, call.operand(input), equation.inputs[input], order);
  };
  Tensor y = operand(0);
  for (size_t input = 1; input < equation.inputs.size(); ++input) {
    std::string needed = equation.output;
    for (size_t later = input + 1; later < equation.inputs.size(); ++later) needed += equation.inputs[later];
    y = contract(to, y, operand(input), order, needed);
  }
  Shape shape = y.shape(), summed;
  for (int64_t axis = std::ssize(equation.output); axis < std::ssize(order); ++axis) {
    if (shape[axis] != 1) summed.push_back(axis);
  }
  shape.resize(equation.output.size());
  call.batch.from_end = place_from_end(equation.output, batch);
  return to.reshape(summed.empty() ? y : sum(to, y, summed), shape);
}

}  // namespace

void list_einsum_rule(Rules& rules) { rules["Einsum"] = einsum; }

}  // namespace convoy::layers::imported
