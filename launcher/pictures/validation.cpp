#include "launcher/pictures/validation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/base/error.hpp"
#include "launcher/pictures/lettering.hpp"
#include "launcher/pictures/sheet.hpp"

namespace convoy::launcher {
namespace {

// Black if the file has gone bad since it was scored, as a picture is no reason to end a run.
std::vector<float> pixels_of(const data::Dataset& dataset, int64_t index) {
  std::vector<float> pixels(dataset.info().shape.count());
  try {
    dataset.read_image(index, pixels);
  } catch (const base::InputError&) {
    std::ranges::fill(pixels, 0.0F);
  }
  return pixels;
}

}  // namespace

std::string overlay_sheet(const data::Dataset& dataset, data::PixelRange range,
                          const std::vector<parallel::MaskExample>& examples) {
  std::vector<Tile> tiles;
  for (const parallel::MaskExample& example : examples) {
    const std::vector<float> pixels = pixels_of(dataset, example.index);
    tiles.insert(tiles.end(), {{pixels}, {pixels, example.truth}, {pixels, example.predicted}});
  }
  return draw_sheet(tiles, dataset.info(), range, {.columns = 3});
}

std::vector<parallel::SampleScore> worst_mistakes(const parallel::Evaluation& evaluation) {
  constexpr size_t most = 12;
  std::vector<parallel::SampleScore> mistakes;
  std::ranges::copy_if(evaluation.scores, std::back_inserter(mistakes),
                       [](const auto& score) { return score.label != score.predicted && score.loss >= 0; });
  std::ranges::stable_sort(mistakes, std::greater<>(), &parallel::SampleScore::loss);
  mistakes.resize(std::min(mistakes.size(), most));
  return mistakes;
}

std::string mistake_sheet(const data::Dataset& dataset, data::PixelRange range,
                          const std::vector<parallel::SampleScore>& mistakes) {
  constexpr SheetLayout layout{.columns = 4, .longer_side = 140};
  constexpr size_t letters = layout.longer_side / letter_width;
  const std::vector<std::string>& names = dataset.info().class_names;
  std::vector<Tile> tiles;
  for (const parallel::SampleScore& score : mistakes) {
    const std::string name = std::filesystem::path(dataset.sample_name(score.index)).filename();
    const std::string sureness = score.probability > 0 ? fmt::format("{:.0f}% ", 100 * score.probability) : "";
    tiles.push_back({.pixels = pixels_of(dataset, score.index),
                     .caption = {"label: " + class_caption(names, score.label),
                                 "model: " + sureness + class_caption(names, score.predicted),
                                 name.substr(name.size() - std::min(name.size(), letters))}});
  }
  return draw_sheet(tiles, dataset.info(), range, layout);
}

}  // namespace convoy::launcher
