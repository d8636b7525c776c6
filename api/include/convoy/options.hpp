#pragma once

// Fields mean what the config keys of the same names mean.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "convoy/dataset.hpp"
#include "convoy/reports.hpp"

namespace convoy {

struct Sgd {
  double lr = 0.01;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
  bool decay_norm_and_bias = true;
  std::optional<double> clip_norm{};
};

struct Adam {
  double lr = 0.001;
  std::array<double, 2> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool decay_norm_and_bias = true;
  std::optional<double> clip_norm{};
};

struct AdamW {
  double lr = 0.001;
  std::array<double, 2> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool decay_norm_and_bias = true;
  std::optional<double> clip_norm{};
};

struct CrossEntropy {
  double label_smoothing = 0;
  std::vector<double> class_weights{};
  bool balanced = false;  // each fit finds the class weights from its samples
  std::optional<int> ignore_index{};
  double dice = 0;  // the weight of a Dice term, for masks
};

// On logits.
struct BinaryCrossEntropy {
  std::vector<double> pos_weight{};  // one, or one for each output
  std::optional<int> ignore_index{};
  double dice = 0;
};

struct Mse {};
struct L1 {};

struct Huber {
  double delta = 1;
};

// A string is the short form, with every default: "sgd", "adam" or "adamw"; "cross_entropy",
// "binary_cross_entropy", "mse", "l1" or "huber".
using Optimizer = std::variant<std::string, Sgd, Adam, AdamW>;
using Loss = std::variant<std::string, CrossEntropy, Mse, BinaryCrossEntropy, L1, Huber>;

struct Schedule {
  std::string type = "constant";  // or "cosine", "linear", "step"
  double warmup_epochs = 0;
  std::vector<int> milestones{};
  double gamma = 0.1;
};

// Applied in this order. 0 turns one off.
struct Augment {
  int crop_padding = 0;
  bool flip = false;
  int cutout_size = 0;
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
  std::string monitor = "auto";  // the figure that `patience` goes by, such as "val_loss" or "val_macro_f1"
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
  std::string precision = "auto";  // or "fp32", "bf16"
  std::string kernels = "auto";    // or "portable"
  bool deterministic = false;
  bool sync_batch_norm = false;
  double timeout = 300;    // seconds that one rank waits for a silent other
  bool debug = false;      // training throws at the first layer that produces a NaN, and names it; slow
  bool log_norms = false;  // fills in StepReport's norms; slow
  // All that the library has to say. It may be called from any thread. Without it the library is silent.
  std::function<void(Severity, std::string_view)> log{};
  std::string transport = "auto";  // or "host", "peer", "nccl"
  std::string context = "auto";    // or "shared", "per_device"
};

}  // namespace convoy
