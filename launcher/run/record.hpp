#pragma once

#include <filesystem>

#include "core/config/experiment.hpp"

namespace convoy::launcher {

// A run folder's run.json. It marks the folder as Convoy's, and says which run it holds.
struct RunRecord {
  config::Settings asked;    // empty while the folder holds no run; paths are replaced by hashes of their content
  config::Settings settled;  // what the trainer chose for the keys that may be left to it
};

// Nothing if there is no such file. Throws base::InputError if it is not a record, or is from a newer version.
std::optional<RunRecord> read_run_record(const std::filesystem::path& path);
void write_run_record(const std::filesystem::path& path, const RunRecord& record);

struct SettingChange {
  std::string key, before, after;

  std::string describe() const;
};

// Giving the value that the trainer chose is no change.
std::vector<SettingChange> find_changes(const RunRecord& record, const config::Settings& now);

}  // namespace convoy::launcher
