#pragma once

// What Convoy writes in a run folder.
namespace convoy::launcher::run_files {

constexpr const char* lock = ".lock";
constexpr const char* record = "run.json";
constexpr const char* config = "config.yaml";
constexpr const char* metrics = "metrics.jsonl";
constexpr const char* events = "events.out.tfevents.0.convoy";
constexpr const char* confusion = "confusion.json";
constexpr const char* overlays = "overlays.png";
constexpr const char* mistakes = "mistakes.png";
constexpr const char* final_model = "model.safetensors";
constexpr const char* best_model = "best.safetensors";
constexpr const char* trace = "trace.json";
constexpr const char* report = "report.html";
constexpr const char* checkpoints = "checkpoints";

constexpr int confusion_version = 1;

}  // namespace convoy::launcher::run_files
