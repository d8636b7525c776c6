#pragma once

// Fields mean what the config keys of the same names mean.

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "convoy/dataset.hpp"
#include "convoy/reports.hpp"

namespace convoy {

// Other options for some layers or tensors. The first group that matches wins, and what is unset is the optimizer's.
struct ParameterGroup {
  std::vector<std::string> match;
  std::string type{};
  std::optional<double> lr{}, momentum{};
  std::optional<bool> nesterov{};
  std::optional<std::array<double, 2>> betas{};
  std::optional<double> eps{}, weight_decay{};
  std::optional<bool> decay_norm_and_bias{};
  std::optional<double> trust_coefficient{};
  std::optional<int> ns_steps{};
  std::optional<bool> renormalize{};
  int start_epoch = 1;  // in each call of fit
};

struct Sgd {
  double lr = 0.01;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
  bool decay_norm_and_bias = true;
  std::optional<double> clip_norm{};
  std::optional<double> layer_decay{};
  std::vector<ParameterGroup> groups{};
};

struct Adam {
  double lr = 0.001;
  std::array<double, 2> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool decay_norm_and_bias = true;
  std::optional<double> clip_norm{};
  std::optional<double> layer_decay{};
  std::vector<ParameterGroup> groups{};
};

struct AdamW {
  double lr = 0.001;
  std::array<double, 2> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool decay_norm_and_bias = true;
  std::optional<double> clip_norm{};
  std::optional<double> layer_decay{};
  std::vector<ParameterGroup> groups{};
};

struct Lars {
  double lr = 1;
  double momentum = 0.9;
  bool nesterov = false;
  double trust_coefficient = 0.001;
  double weight_decay = 0;
  bool decay_norm_and_bias = true;
  std::optional<double> clip_norm{};
  std::optional<double> layer_decay{};
  std::vector<ParameterGroup> groups{};
};

struct Lamb {
  double lr = 0.001;
  std::array<double, 2> betas{0.9, 0.999};
  double eps = 1e-6;
  double weight_decay = 0;
  bool decay_norm_and_bias = true;
  std::optional<double> clip_norm{};
  std::optional<double> layer_decay{};
  std::vector<ParameterGroup> groups{};
};

struct Muon {
  double lr = 0.001;
  double momentum = 0.95;
  bool nesterov = true;
  int ns_steps = 5;
  bool renormalize = false;
  std::array<double, 2> betas{0.9, 0.999};  // these two are for biases and norms, which get AdamW
  double eps = 1e-8;
  double weight_decay = 0;
  bool decay_norm_and_bias = true;
  std::optional<double> clip_norm{};
  std::optional<double> layer_decay{};
  std::vector<ParameterGroup> groups{};
};

struct CrossEntropy {
  double label_smoothing = 0;
  std::vector<double> class_weights{};
  bool balanced = false;  // each fit finds the class weights from its samples
  std::optional<int> ignore_index{};
  double dice = 0;  // the weight of a Dice term, for masks
  double focal_gamma = 0;
};

// On logits.
struct BinaryCrossEntropy {
  std::vector<double> pos_weight{};  // one, or one for each output
  std::optional<int> ignore_index{};
  double dice = 0;
  double focal_gamma = 0;
};

struct Mse {};
struct L1 {};

struct Huber {
  double delta = 1;
};

// A loss of your own, whose mean over the batch training lowers. `source` is OpenCL C with this function:
//
//   real loss(global const real* y, global const real* target, global real* dy)
//
// It returns one sample's loss, and writes its gradient to dy. Each array has OUTPUTS values, and a class comes as a
// one-hot target. `real` is as in a CustomLayer.
struct CustomLoss {
  std::string source;
  std::string measured_as = "cross_entropy";  // the built-in loss that sets the kind of labels, and scores validation
};

// A string is the short form, with every default: "sgd", "adam", "adamw", "lars", "lamb" or "muon"; "cross_entropy",
// "binary_cross_entropy", "mse", "l1" or "huber".
using Optimizer = std::variant<std::string, Sgd, Adam, AdamW, Lars, Lamb, Muon>;
using Loss = std::variant<std::string, CrossEntropy, Mse, BinaryCrossEntropy, L1, Huber, CustomLoss>;

struct Schedule {
  std::string type = "constant";  // or "cosine", "linear", "step", "one_cycle", "piecewise"
  double warmup_epochs = 0;
  std::vector<int> milestones{};
  double gamma = 0.1;
  double min_lr = 0;
  double pct_start = 0.3, div_factor = 25, final_div_factor = 1e4;
  std::vector<std::array<double, 2>> points{};
};

// Any step of a config's data.augment, as in {"random_affine", {{"degrees", 15}, {"scale", {0.9, 1.1}}}}.
struct AugmentStep {
  struct Option {
    Option(bool truth) : value(truth ? "true" : "false") {}
    Option(int number) : value(static_cast<double>(number)) {}
    Option(double number) : value(number) {}
    Option(const char* word) : value(word) {}
    Option(std::initializer_list<double> numbers) : value(std::vector(numbers)) {}

    std::variant<std::string, double, std::vector<double>> value;
  };

  std::string name;
  std::map<std::string, Option> options{};
};

// Applied in this order. 0 turns one off.
struct Augment {
  int crop_padding = 0;
  bool flip = false;
  int cutout_size = 0;
  std::vector<AugmentStep> steps{};
};

struct FitOptions {
  int epochs = 1;
  int batch_size = 32;  // over all devices and ranks
  bool shuffle = true;
  Schedule schedule{};
  Augment augment{};
  Samples validation{};
  std::optional<int> patience{};  // stop after so many epochs with no better result
  // Called on the thread that called fit, steps a few late. They may call the model's stop_training, and on_epoch
  // also its weights and save.
  std::function<void(const StepReport&)> on_step{};
  std::function<void(const EpochReport&)> on_epoch{};
  std::string monitor = "auto";      // the figure that `patience` goes by, such as "val_loss" or "val_macro_f1"
  std::string sampling = "uniform";  // or "balanced"
};

// The processes that train a model together: this one alone, unless it comes from convoy/mpi.hpp.
class Ranks {
 public:
  Ranks() = default;
  // Moving copies, so that a model never trains alone by mistake.
  Ranks(const Ranks&) = default;
  Ranks& operator=(const Ranks&) = default;

 private:
  friend struct Internals;
  struct State;
  std::shared_ptr<const State> state_;
};

enum class Severity { notice, warning };

struct ModelOptions {
  uint64_t seed = 0;
  std::vector<int> devices{};  // numbers from list_devices; by default the GPUs, or else the CPU
  int split = 1;
  Ranks ranks{};
  std::optional<int> micro_batch{};
  std::string precision = "auto";  // or "fp32", "bf16", "fp16"
  std::string kernels = "auto";    // or "portable"
  bool deterministic = false;
  bool sync_batch_norm = false;
  double timeout = 300;    // seconds that one rank waits for a silent other
  bool debug = false;      // training throws at the first layer that produces a NaN, and names it; slow
  bool log_norms = false;  // fills in StepReport's norms; slow
  // All that the library has to say. It may be called from any thread. Without it the library is silent.
  std::function<void(Severity, std::string_view)> log{};
  std::string transport = "auto";   // or "host", "peer", "nccl"
  std::string context = "auto";     // or "shared", "per_device"
  std::optional<double> ema{};      // evaluate, predict, weights and save then use the average
  std::string test_flips = "none";  // or "horizontal", "vertical", "both"; for validation, evaluate and predict
  bool recompute = false;           // finds activations again in the backward pass, to save memory
};

// In place of a preset's own rates.
struct PresetOptions {
  std::optional<double> dropout{}, drop_path{};
};

}  // namespace convoy
