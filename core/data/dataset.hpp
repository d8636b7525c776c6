#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/log.hpp"
#include "core/config/experiment.hpp"

namespace convoy::data {

// Integers stand for 0..1.
enum class PixelType { u8, u16, f32 };

struct Box {
  int top = 0, left = 0, height = 0, width = 0;
  bool operator==(const Box&) const = default;
};

// A box in an image of height x width.
struct Crop {
  Box box;
  int height = 0, width = 0;
};

// Picks the part of an image that is wanted, once its size is known.
using BoxChooser = std::function<Box(int height, int width)>;

class StagingRow;

struct DatasetInfo {
  int64_t samples = 0;
  base::ImageShape shape;  // as the model sees it
  int classes = 0;         // 0 with float targets or no labels
  config::TargetInfo target;
  std::vector<std::string> class_names;  // of the classes or tags; empty where they are only numbered
  uint64_t fingerprint = 0;              // equal for equal data, wherever it lies; cheap to find

  // What follows only lets the feed go faster. The defaults suit any dataset.
  PixelType pixel_type = PixelType::f32;  // read_stored's
  bool plain_array = false;               // reads are cheap, repeat and never fail, so a device may hold the whole set
  bool has_originals = false;             // read_crop works
  int64_t distinct_images = 0;            // above 0: image i is image i % distinct_images
  bool stages_whole_images = false;       // read_or_stage may stage an image that is not cropped
  uint64_t packed_bytes = 0;              // of the images that lie one after another in shards
  bool shuffles_in_runs = false;          // see RunOrder

  size_t stored_bytes() const;  // of one image
  int64_t distinct_samples() const { return distinct_images > 0 ? distinct_images : samples; }
};

// Samples by index. Safe to read from several threads.
class Dataset {
 public:
  virtual ~Dataset() = default;
  virtual const DatasetInfo& info() const = 0;
  // A target that is one class comes from label(), and any other from read_target(). A class may be config::no_class.
  virtual int label(int64_t index) const = 0;
  virtual void read_target(int64_t index, std::span<float> target) const = 0;
  // HWC, scaled to 0..1 if stored as integers, and not normalised. Throws base::InputError for a bad sample.
  virtual void read_image(int64_t index, std::span<float> pixels) const = 0;
  virtual std::string sample_name(int64_t index) const = 0;

  // HWC in info().pixel_type. By default it is read_image.
  virtual void read_stored(int64_t index, std::span<std::byte> pixels) const;
  // As read_stored, but of a part of the original image, resized to info().shape.
  virtual void read_crop(int64_t index, const BoxChooser& choose, std::span<std::byte> pixels) const;
  // As read_crop, or as read_stored if `choose` is null. It may instead leave the image in `staging`, for a device to
  // finish.
  virtual void read_or_stage(int64_t index, const BoxChooser& choose, StagingRow& staging,
                             std::span<std::byte> pixels) const;
  // A hint that these samples will soon be read.
  virtual void read_ahead(int64_t /*first*/, int64_t /*count*/) const {}
  // The same part of a target that lies over the image.
  virtual void read_target_crop(int64_t index, const Crop& crop, std::span<float> target) const;
  // The whole of the image as its file has it; empty for an array's. Throws as read_image does.
  virtual std::optional<Box> original_box(int64_t /*index*/) const { return std::nullopt; }
  // Equal for samples that are one file, through links or by being listed twice. 0 where that is not known.
  virtual uint64_t file_identity(int64_t /*index*/) const { return 0; }
};

// Any target as floats. A class becomes a one-hot row, or its own number where there is room for just one value.
void read_as_floats(const Dataset& dataset, int64_t index, std::span<float> target);

struct Splits {
  std::shared_ptr<const Dataset> train, val;  // val may be null
};

struct OpenOptions {
  uint64_t seed = 0;
  base::Log log;
  // Runs `make` on one rank and returns its bytes on all, so that a folder is listed once a job.
  std::function<std::string(const std::function<std::string()>& make)> once_per_job = [](const auto& make) {
    return make();
  };
  bool wants_targets = false;       // text cannot tell a class from a target that is whole, so the loss says which
  bool wants_tags = false;          // several columns are each a yes or no, and not one class
  std::optional<int> ignore_index;  // this label is read as config::no_class
  // Whether the run that is being resumed or scored was trained on this set. Such a run keeps its classes, however they
  // are spelt, and its validation split.
  std::function<bool(const Dataset& train)> resumes_on;
};

// The options that follow from a loss.
OpenOptions options_for(const config::LossSpec& loss);

// Reads labels and lists files, but decodes no image. Needs no device. Throws base::InputError.
Splits open_splits(const config::DataSpec& spec, const OpenOptions& options);

// Only the validation set, with its labels mapped by name onto a trained model's classes, which may have no names.
std::shared_ptr<const Dataset> open_validation(const config::DataSpec& spec, const OpenOptions& options,
                                               const std::vector<std::string>& class_names);

}  // namespace convoy::data
