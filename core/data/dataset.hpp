#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/log.hpp"
#include "core/config/experiment.hpp"

namespace convoy::data {

struct DatasetInfo {
  int64_t samples = 0;
  base::ImageShape shape;  // as the model sees it
  int classes = 0;         // 0 with targets or no labels
  int target_width = 0;    // above 0 for float targets
  std::vector<std::string> class_names;
  uint64_t fingerprint = 0;  // equal for equal data, wherever it lies; cheap to find
};

// Samples by index. Safe to read from several threads.
class Dataset {
 public:
  virtual ~Dataset() = default;
  virtual const DatasetInfo& info() const = 0;
  virtual int label(int64_t index) const = 0;
  virtual void read_target(int64_t index, std::span<float> target) const = 0;
  // HWC, scaled to 0..1 if stored as integers, and not normalised. Throws base::InputError for a bad sample.
  virtual void read_image(int64_t index, std::span<float> pixels) const = 0;
  virtual std::string sample_name(int64_t index) const = 0;
};

struct Splits {
  std::shared_ptr<const Dataset> train, val;  // val may be null
};

struct OpenOptions {
  uint64_t seed = 0;
  base::Log log;
  // Runs `make` on one rank and returns its bytes on all, so that a folder is listed once a job. Null: just runs it.
  std::function<std::string(const std::function<std::string()>& make)> once_per_job;
};

Splits open_splits(const config::DataSpec& spec, const OpenOptions& options);

}  // namespace convoy::data
