#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "convoy/tensor.hpp"

namespace convoy {

// A layer of your own. `source` is OpenCL C with functions that each return one element of a tensor:
//
//   real forward(long i, global const real* x, WEIGHTS)                          element i of the output
//   real backward(long i, global const real* x, global const real* dy, WEIGHTS)  of the input's gradient
//   real NAME_gradient(long i, int samples, global const real* x, global const real* dy, WEIGHTS)
//                                                                 of weight NAME's gradient, summed over the samples
//
// WEIGHTS stands for a `global const real*` for each weight, in order. `real` is float, except that it is double in
// check_gradients. x and dy are [sample][row][column][channel], or [sample][feature]. The source can use
// INPUT_CHANNELS, INPUT_HEIGHT, INPUT_WIDTH, INPUT_SIZE (their product), the same four for OUTPUT, and each option
// as a `real` constant in capitals.
struct CustomLayer {
  using Options = std::map<std::string, double>;
  struct Weight {
    std::string name;
    Shape shape;                     // {1} for a single number
    double mean = 0, deviation = 0;  // of the normal distribution that it starts from
  };

  std::string type;
  std::string source;
  Options options{};  // with their defaults
  // Shapes are one sample's: {channels, height, width} or {features}. By default the output is shaped like the input.
  std::function<Shape(const Shape& input, const Options& options)> output_shape{};
  std::function<std::vector<Weight>(const Shape& input, const Options& options)> weights{};
};

// Lets every model of this process use Layer(type), and load files that hold one. Any thread may call it,
// once for each type.
void register_layer(const CustomLayer& layer);

}  // namespace convoy
