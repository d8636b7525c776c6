#include "parallel/checkpoint/checkpoint.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/formats/checkpoint_names.hpp"
#include "parallel/setup/agreement.hpp"

namespace convoy::ir {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LossScale, factor, steps_held)
}  // namespace convoy::ir

namespace convoy::parallel {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EpochTimes, whole, data, communication)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunProgress, steps_done, epochs_done, updates, samples, applied_samples,
                                                loss_sum, correct, times, best_epoch, best_accuracy, best_loss,
                                                missed_updates, loss_scale)

namespace {

constexpr int checkpoint_version = 1;

void move_with_prefix(base::NamedTensors& from, std::string_view prefix, base::NamedTensors& to) {
  for (auto& [name, tensor] : from) to[std::string(prefix) + name] = std::move(tensor);
}

config::Precision precision_named(const std::string& name) {
  using enum config::Precision;
  return name == name_of(bf16) ? bf16 : name == name_of(fp16) ? fp16 : fp32;
}

std::string checksum_of(const formats::Safetensors& file) {
  uint64_t digest = 0;
  for (const auto& [key, value] : file.metadata) {
    if (key != "checksum") digest = base::hash_bytes(value, base::hash_bytes(key, digest));
  }
  return fmt::format("{:016x}", checksum(file.tensors, digest));
}

formats::Safetensors parse_verified(std::string_view bytes, const std::string& label) {
  formats::Safetensors file;
  try {
    file = formats::parse_safetensors(bytes, label);
  } catch (const base::InputError& error) {
    throw DamagedCheckpoint(error.what());
  }
  // A later version may work out its checksum differently.
  if (const long version = std::strtol(file.metadata["format_version"].c_str(), nullptr, 10);
      version > checkpoint_version) {
    throw base::InputError(fmt::format(
        "{}: a newer version of convoy wrote it (checkpoint format {}; convoy {} reads up to {}); resume with "
        "that version, or start afresh with --overwrite",
        label, version, base::version(), checkpoint_version));
  }
  if (file.metadata["checksum"] != checksum_of(file)) throw DamagedCheckpoint(label + ": its checksum does not match");
  return file;
}

}  // namespace

void write_checkpoint(const std::filesystem::path& path, Checkpoint checkpoint) {
  const nlohmann::json state{{"progress", checkpoint.progress},
                             {"precision", name_of(checkpoint.precision)},
                             {"micro_batch", checkpoint.micro_batch},
                             {"transport", checkpoint.transport},
                             {"kernel_choices", checkpoint.kernel_choices},
                             // Convoy 0.1.0 compares this. Without it, it would take the file for a damaged one.
                             {"arithmetic", {{"convoy's version", "a later one"}}},
                             {"settings", checkpoint.settings}};
  formats::Safetensors file;
  file.metadata = {{"format", formats::checkpoint_format},
                   {"format_version", std::to_string(checkpoint_version)},
                   {"state", state.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)}};
  file.metadata.merge(checkpoint.model);
  move_with_prefix(checkpoint.weights, formats::checkpoint_weights, file.tensors);
  move_with_prefix(checkpoint.optimizer, formats::checkpoint_optimizer, file.tensors);
  file.metadata["checksum"] = checksum_of(file);
  formats::write_safetensors(path, file);
}

Checkpoint parse_checkpoint(std::string_view bytes, const std::string& label) {
  formats::Safetensors file = parse_verified(bytes, label);
  try {
    const nlohmann::json state = nlohmann::json::parse(file.metadata["state"]);
    return {.progress = state.at("progress").get<RunProgress>(),
            .precision = precision_named(state.at("precision").get<std::string>()),
            .micro_batch = state.at("micro_batch").get<int>(),
            .transport = state.value("transport", "host"),
            .kernel_choices = state.at("kernel_choices").get<std::string>(),
            .settings = state.at("settings").get<config::Settings>(),
            .weights = formats::take_with_prefix(file.tensors, formats::checkpoint_weights),
            .optimizer = formats::take_with_prefix(file.tensors, formats::checkpoint_optimizer)};
  } catch (const nlohmann::json::exception& error) {
    throw DamagedCheckpoint(fmt::format("{}: its state cannot be read: {}", label, error.what()));
  }
}

}  // namespace convoy::parallel
