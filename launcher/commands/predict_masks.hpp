#pragma once

#include <filesystem>

#include "core/formats/model_file.hpp"
#include "launcher/command.hpp"
#include "parallel/train/trainer.hpp"

namespace convoy::launcher {

// `convoy predict` for a model that gives each pixel a class: a row with each class's share, and a PNG under --masks.
class MaskPrediction {
 public:
  // Throws base::InputError if two inputs would share a mask's file, or a mask would replace an input.
  MaskPrediction(const Arguments& arguments, const formats::ModelFile& model,
                 std::shared_ptr<const data::Dataset> inputs);

  // Collective. Only one batch's scores are held at a time.
  void run(parallel::Trainer& trainer, base::ImageShape output, int batch, bool writes);

 private:
  void report(int64_t index, std::span<const float> scores, base::ImageShape output);

  const formats::ModelFile& model_;
  const std::shared_ptr<const data::Dataset> inputs_;
  const bool as_json_;
  std::vector<std::filesystem::path> files_;  // empty without --masks
  bool has_warned_ = false;
};

}  // namespace convoy::launcher
