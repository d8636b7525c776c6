#include "core/data/whitening.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/base/error.hpp"
#include "core/layers/weights.hpp"

namespace convoy::data {
namespace {

using Matrix = std::vector<std::vector<double>>;

// HWC. Empty for a bad sample, which training will report or skip.
std::vector<float> normalized_image(const Dataset& dataset, int64_t index, const config::NormalizeSpec& normalize) {
  std::vector<float> pixels(dataset.info().shape.count());
  try {
    dataset.read_image(index, pixels);
  } catch (const base::InputError&) {
    return {};
  }
  for (size_t i = 0; i < pixels.size(); ++i) {
    const auto own = [&](const std::vector<double>& values, double otherwise) {
      return values.empty() ? otherwise : values[i % values.size()];
    };
    pixels[i] = static_cast<float>((pixels[i] - own(normalize.mean, 0)) / own(normalize.std, 1));
    if (!std::isfinite(pixels[i])) return {};
  }
  return pixels;
}

// The mean of p p' over evenly spread patches p, each in a filter's order of channel, row and column.
Matrix patch_moments(const Dataset& dataset, const config::NormalizeSpec& normalize, int64_t height, int64_t width) {
  constexpr int64_t most_images = 512, patches_of_each = 256;
  const base::ImageShape shape = dataset.info().shape;
  const int64_t samples = dataset.info().samples, images = std::min(samples, most_images);
  const int64_t across = shape.width - width + 1, places = (shape.height - height + 1) * across;
  base::require(across > 0 && places > 0, "model: a whiten layer's kernel is larger than the images; make it smaller");
  const int64_t size = shape.channels * height * width, stride = base::ceil_div(places, patches_of_each);
  Matrix moments(size, std::vector<double>(size));
  std::vector<double> patch(size);
  double patches = 0;
  for (int64_t image = 0; image < images; ++image) {
    const std::vector<float> pixels = normalized_image(dataset, image * samples / images, normalize);
    for (int64_t place = image % stride; place < places && !pixels.empty(); place += stride, ++patches) {
      for (int64_t i = 0; i < size; ++i) {
        const int64_t y = place / across + i / width % height, x = place % across + i % width;
        patch[i] = pixels[(y * shape.width + x) * shape.channels + i / (height * width)];
        for (int64_t j = 0; j <= i; ++j) moments[i][j] += patch[i] * patch[j];
      }
    }
  }
  base::require(patches > 0, "data.train: no image could be read for the whiten layer; 'convoy check --data' says why");
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t j = 0; j <= i; ++j) moments[j][i] = moments[i][j] /= patches;
  }
  return moments;
}

// Jacobi's method. It leaves a symmetric matrix's eigenvalues on its diagonal, and returns the eigenvectors as rows.
Matrix diagonalize(Matrix& a) {
  constexpr int most_sweeps = 30;
  const size_t size = a.size();
  Matrix vectors(size, std::vector<double>(size));
  for (size_t i = 0; i < size; ++i) vectors[i][i] = 1;
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    for (size_t p = 0; p < size; ++p) {
      for (size_t q = 0; q < p; ++q) {
        if (std::abs(a[p][q]) <= 1e-12 * (std::abs(a[p][p]) + std::abs(a[q][q]))) continue;
        const double theta = (a[q][q] - a[p][p]) / (2 * a[p][q]);
        const double tangent = std::copysign(1.0, theta) / (std::abs(theta) + std::sqrt(theta * theta + 1));
        const double cosine = 1 / std::sqrt(tangent * tangent + 1), sine = tangent * cosine;
        const auto rotate = [&](double& x, double& y) {
          std::tie(x, y) = std::pair(cosine * x - sine * y, sine * x + cosine * y);
        };
        for (size_t k = 0; k < size; ++k) rotate(a[k][p], a[k][q]);
        for (size_t k = 0; k < size; ++k) rotate(a[p][k], a[q][k]);
        for (size_t k = 0; k < size; ++k) rotate(vectors[p][k], vectors[q][k]);
      }
    }
  }
  return vectors;
}

// The eigenvectors, each scaled to give a mean square of 1, and then their negatives, so that a ReLU loses nothing.
void write_filters(Matrix moments, double eps, std::span<float> filters) {
  const Matrix vectors = diagonalize(moments);
  const size_t size = vectors.size();
  for (size_t row = 0; row < size; ++row) {
    const double spread = std::sqrt(std::max(moments[row][row], 0.0) + eps);
    for (size_t i = 0; i < size; ++i) {
      filters[row * size + i] = static_cast<float>(vectors[row][i] / spread);
      filters[(size + row) * size + i] = -filters[row * size + i];
    }
  }
}

}  // namespace

bool fit_whitening(const layers::Network& network, const Dataset& train, const config::NormalizeSpec& normalize,
                   base::NamedTensors& weights) {
  if (network.imported) return false;
  const layers::Model model = layers::resolve(network);
  bool changed = false;
  for (const layers::Whitening& whitening : model.whitenings) {
    base::HostTensor& filters = weights.at(model.parameters[whitening.parameter].name);
    if (filters != layers::draw_parameter(model, whitening.parameter, 0)) continue;
    write_filters(patch_moments(train, normalize, filters.shape[2], filters.shape[3]), whitening.eps, filters.values);
    changed = true;
  }
  return changed;
}

}  // namespace convoy::data
