#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <future>

#include "core/base/text.hpp"
#include "core/config/keys.hpp"
#include "core/config/scalars.hpp"
#include "core/data/sources/inputs.hpp"
#include "core/formats/model_file.hpp"
#include "core/layers/targets.hpp"
#include "core/runtime/discovery.hpp"
#include "launcher/commands/predict_masks.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"
#include "launcher/json.hpp"
#include "launcher/run/saved_model.hpp"
#include "parallel/train/trainer.hpp"

namespace convoy::launcher {
namespace {

struct Prediction {
  std::string input;
  std::span<const float> outputs;
  std::optional<std::string> name;  // absent for a model of float targets
  double probability = 0;
  std::optional<std::vector<std::pair<std::string, double>>> tags;  // those more likely than not
};

void classify(Prediction& prediction, const std::vector<std::string>& names, bool are_probabilities) {
  const auto top = std::ranges::max_element(prediction.outputs);
  prediction.name = class_name(names, top - prediction.outputs.begin());
  double total = 0;
  for (const float output : prediction.outputs) total += std::exp(double{output} - *top);
  prediction.probability = are_probabilities ? *top : 1 / total;
}

// One logit tells two classes apart, unless it has a name of its own. Several are each a yes or no.
void find_tags(Prediction& prediction, const std::vector<std::string>& names) {
  const auto sigmoid = [](double logit) { return 1 / (1 + std::exp(-logit)); };
  const std::span<const float> logits = prediction.outputs;
  if (logits.size() == 1 && names.size() != 1) {
    prediction.name = class_name(names, logits[0] > 0 ? 1 : 0);
    prediction.probability = sigmoid(std::abs(logits[0]));
    return;
  }
  auto& tags = prediction.tags.emplace();
  for (size_t tag = 0; tag < logits.size(); ++tag) {
    if (logits[tag] > 0) tags.emplace_back(class_name(names, tag), sigmoid(logits[tag]));
  }
  std::ranges::stable_sort(tags, std::greater<>(), &std::pair<std::string, double>::second);
}

std::string prediction_as_json(const Prediction& prediction) {
  Json json{{"input", prediction.input},
            {"class", value_or_null(prediction.name)},
            {"probability", prediction.name ? Json(prediction.probability) : Json()}};
  if (prediction.tags) {
    json["labels"] = Json::array();
    for (const auto& [name, probability] : *prediction.tags) {
      json["labels"].push_back({{"name", name}, {"probability", probability}});
    }
  }
  // By way of its shortest text, a float does not gain the digits of a double.
  for (const float output : prediction.outputs) {
    json["outputs"].push_back(value_or_null(config::parse_real(fmt::format("{}", output))));
  }
  return json_line(json);
}

std::string prediction_as_text(const Prediction& prediction) {
  std::string line = printable(prediction.input);
  if (prediction.name) return fmt::format("{}\t{}\t{:.4f}", line, printable(*prediction.name), prediction.probability);
  if (prediction.tags) {
    for (const auto& [name, probability] : *prediction.tags) {
      line += fmt::format("\t{}\t{:.4f}", printable(name), probability);
    }
    return line;
  }
  for (const float output : prediction.outputs) line += fmt::format("\t{}", output);
  return line;
}

config::Precision chosen_precision(const Arguments& arguments) {
  const std::string name = arguments.has("--precision") ? arguments.text("--precision") : "fp32";
  base::require(name == "fp32" || name == "bf16", fmt::format("--precision: needs fp32 or bf16, not '{}'", name));
  return name == "bf16" ? config::Precision::bf16 : config::Precision::fp32;
}

config::Experiment prediction_settings(const Arguments& arguments, const formats::ModelFile& model, int64_t samples,
                                       bool segments) {
  const int default_batch = segments ? 8 : 64;
  config::Experiment experiment = with_model_settings({}, model);
  experiment.train.precision = chosen_precision(arguments);
  const int batch = arguments.positive_integer("--batch-size").value_or(default_batch);
  experiment.train.batch_size = static_cast<int>(std::clamp<int64_t>(samples, 1, batch));
  if (arguments.has("--flips")) {
    config::Node choice = config::plain_node(arguments.text("--flips"));
    choice.source = std::make_shared<const config::Source>(config::Source{"--flips", false});
    config::flips_field(experiment.data.test_flips).read(choice);
  }
  if (arguments.has("--device")) {
    const int64_t number = config::parse_integer(arguments.text("--device")).value_or(-1);
    if (number < 0 || number != static_cast<int>(number)) {
      throw base::InputError(
          fmt::format("--device: needs a number from 'convoy devices', not '{}'", arguments.text("--device")));
    }
    experiment.parallel = {.devices = config::DeviceChoice::listed, .device_numbers = {static_cast<int>(number)}};
  }
  return experiment;
}

ExitStatus run_predict(const Arguments& arguments) {
  return run_as_rank([&](const Rank& rank) {
    // The drivers take as long to start as a model does to read. The trainer meets any fault of theirs again.
    const auto starting_drivers = std::async(std::launch::async, runtime::find_devices);
    formats::ModelFile model = read_saved_model(arguments.text("MODEL"));
    layers::Network network = formats::network_of(model, arguments.text("MODEL"));
    if (arguments.has("--layer")) {
      network = layers::ending_at(network, arguments.text("--layer"), "--layer");
      model.loss = config::LossType::mse;  // features are plain values
      // An imported graph holds its trained tensors, and numbers its constants anew once it is cut.
      if (network.imported) model.tensors = layers::initial_weights(network, 0);
    }
    const data::ModelInput form{model.input, model.resize, model.background, model.pixel_range, model.normalize};
    const auto inputs = data::open_inputs(arguments.texts("INPUT"), form, rank.log_once());
    const config::TargetInfo target = layers::target_for(layers::output_shape(network), model.loss);
    base::require(target.is_mask() || !arguments.has("--masks"),
                  "--masks: this model gives no class for each pixel; leave it out");
    std::optional<MaskPrediction> masks;
    if (target.is_mask()) masks.emplace(arguments, model, inputs);
    const config::Experiment settings = prediction_settings(arguments, model, inputs->info().samples, target.is_mask());
    parallel::Trainer trainer(settings, network, model.tensors, rank.world, console_log());
    if (masks) {
      masks->run(trainer, layers::output_shape(network), settings.train.batch_size, rank.leads());
      return ExitStatus::done;
    }
    const std::vector<float> outputs = trainer.predict(inputs);

    const ir::Graph graph = layers::inference_graph(network, {});
    const bool ends_in_softmax = graph.scores != graph.outputs;
    const size_t width = layers::output_shape(network).count();
    for (int64_t i = 0; rank.leads() && i < inputs->info().samples; ++i) {
      Prediction prediction{inputs->sample_name(i), std::span(outputs).subspan(i * width, width)};
      if (model.loss == config::LossType::cross_entropy) classify(prediction, model.class_names, ends_in_softmax);
      if (model.loss == config::LossType::binary_cross_entropy && !target.has_pixels())
        find_tags(prediction, model.class_names);
      print_line(arguments.has("--json") ? prediction_as_json(prediction) : prediction_as_text(prediction));
    }
    return ExitStatus::done;
  });
}

}  // namespace

Command predict_command() {
  return {"predict",
          "Run a trained model on images; one row each, in input order",
          "convoy predict runs/fashion_cnn/model.safetensors shirt.jpg wardrobe/ --json",
          {model_option(),
           {"INPUT", "Image files, folders, .npy arrays or FILE.npz:NAME", Takes::many},
           {"--batch-size", "Images at a time (64, or 8 for masks)", Takes::one, "N"},
           {"--masks", "Write a PNG of class numbers for each input, at its size", Takes::one, "DIR"},
           {"--layer", "Give this layer's values in place of the model's; 'convoy check' lists the names", Takes::one,
            "NAME"},
           {"--flips", "Average over mirror images: horizontal, vertical or both", Takes::one, "AXES"},
           {"--precision", "fp32 (the default), or bf16, which is faster on matrix units", Takes::one, "TYPE"},
           {"--device", "A number from 'convoy devices'", Takes::one, "N"},
           json_option()},
          run_predict};
}

}  // namespace convoy::launcher
