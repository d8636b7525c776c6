#pragma once

// The typed description that a YAML file and the C++ API both fill in. Fields are named after their config keys.

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/numbers.hpp"
#include "core/config/augment_spec.hpp"
#include "core/config/choices.hpp"
#include "core/config/layer_spec.hpp"
#include "core/config/optimizer.hpp"
#include "core/config/target.hpp"

namespace convoy::config {

enum class DataFormat { idx, npy, cifar10, cifar100, csv, folder, tar, synthetic };
enum class ArrayLayout { automatic, nchw, nhwc };
enum class OnBadSample { error, skip };
enum class Sampling { uniform, balanced };
enum class Flips { none, horizontal, vertical, both };

// Paths are absolute, or relative to the current folder.
struct SplitSpec {
  std::string images, labels;     // idx and npy
  std::vector<std::string> path;  // other formats; each may be a glob
  std::string root;               // csv: the folder of the images; by default, the table's own
  std::string masks;              // folder: with `images`, in place of `path`
};

// A table's headings; for tar, the end of the image's name and fields of KEY.json. Empty: found from the file.
struct ColumnsSpec {
  std::string image;
  std::vector<std::string> label;
  std::string separator;  // splits a label into tags
};

using Rgb = std::array<int, 3>;  // each from 0 to 255

// Empty, one value for all channels, or one for each.
struct NormalizeSpec {
  std::vector<double> mean, std;
};

struct DataSpec {
  DataFormat format = DataFormat::synthetic;
  SplitSpec train;
  std::optional<SplitSpec> val;
  double val_split = 0;
  ArrayLayout layout = ArrayLayout::automatic;
  std::optional<base::ImageShape> shape;
  std::optional<int> classes, resize;
  std::optional<int64_t> samples;
  OnBadSample on_bad_sample = OnBadSample::error;
  NormalizeSpec normalize;
  bool shuffle = true;
  std::vector<AugmentSpec> augment;
  ColumnsSpec columns;
  std::vector<std::string> class_names;
  std::optional<Rgb> background;
  std::string cache;
  std::vector<Rgb> mask_colors;
  Sampling sampling = Sampling::uniform;
  Flips test_flips = Flips::none;
};

struct ModelSpec {
  std::vector<LayerSpec> layers;
  std::string preset;
  std::optional<int> classes;
  std::string weights;
  std::vector<std::string> freeze;
  std::string onnx;
  std::optional<double> dropout, drop_path;  // a preset's rates
};

enum class LossType { cross_entropy, mse, binary_cross_entropy, l1, huber };

// In the order of LossType.
inline std::vector<std::string> loss_names() { return {"cross_entropy", "mse", "binary_cross_entropy", "l1", "huber"}; }
inline std::string name_of(LossType loss) { return loss_names()[static_cast<size_t>(loss)]; }
constexpr bool is_regression(LossType loss) {
  return loss != LossType::cross_entropy && loss != LossType::binary_cross_entropy;
}

struct LossSpec {
  LossType type = LossType::cross_entropy;
  double label_smoothing = 0;
  std::vector<double> class_weights, pos_weight;
  bool balanced = false;  // class_weights are found from the training set
  std::optional<int> ignore_index;
  double dice = 0;
  double delta = 1;
  std::string source;  // from C++ only: the OpenCL C of a loss that takes the place of `type` in training
  double focal_gamma = 0;
};

enum class OnNonFinite { stop, skip };
enum class Monitor {
  automatic,
  val_loss,
  val_accuracy,
  val_top5_accuracy,
  val_balanced_accuracy,
  val_macro_f1,
  val_miou,
  val_map,
  train_loss,
  train_accuracy
};

struct TrainSpec {
  int epochs = 1;
  int batch_size = 32;
  std::optional<int> micro_batch;
  Precision precision = Precision::automatic;
  bool recompute = false;
  ConvAlgorithm conv_algorithm = ConvAlgorithm::automatic;
  KernelSet kernels = KernelSet::automatic;
  bool deterministic = false;
  std::optional<int> patience;  // early_stopping.patience
  Monitor monitor = Monitor::automatic;
  OnNonFinite on_non_finite = OnNonFinite::stop;
  int log_every = 50;
  std::optional<int64_t> checkpoint_every, stop_after_steps;
  std::optional<double> time_limit;
  bool trace = false;
  bool debug = false;      // wait after every launch and name the first layer that produces a NaN
  bool log_norms = false;  // each layer's gradient and activation norms, in step rows
  std::optional<double> ema;
};

enum class DeviceChoice { automatic, gpu, cpu, listed };
enum class Compression { none, bf16 };
enum class Transport { automatic, host, peer, nccl };
enum class ContextSharing { automatic, shared, per_device };

struct ParallelSpec {
  DeviceChoice devices = DeviceChoice::automatic;
  std::vector<int> device_numbers;
  int split = 1;
  double bucket_mb = 4;
  Compression compression = Compression::none;
  bool overlap = true;
  bool sync_batch_norm = false;
  bool balance = false;
  int pipeline_stages = 1;
  Transport transport = Transport::automatic;
  ContextSharing context = ContextSharing::automatic;
  double timeout = 300;
};

struct Experiment {
  uint64_t seed = 0;
  std::string output;
  DataSpec data;
  ModelSpec model;
  LossSpec loss;
  OptimizerSpec optimizer;
  ScheduleSpec schedule;
  TrainSpec train;
  ParallelSpec parallel;
};

// Every setting as text, by dotted key ("optimizer.lr"), for naming the key in which two runs or two ranks differ.
using Settings = std::map<std::string, std::string>;

}  // namespace convoy::config
