#pragma once

// A run folder's run.json. It marks the folder as Convoy's, and says which run it holds: none, if nothing was asked.

#include <filesystem>
#include <optional>

#include "core/config/settings.hpp"
#include "launcher/json.hpp"

namespace convoy::launcher {

// It stays until the record is written again.
void add_run_ending(const std::filesystem::path& path, const std::string& ending);

// Nothing if there is no such file. Throws base::InputError if it is not a record, or is from a newer version.
std::optional<config::RunRecord> read_run_record(const std::filesystem::path& path);
// `job` says where the latest start ran. It is for people, and is never read back.
void write_run_record(const std::filesystem::path& path, const config::RunRecord& record, const Json& job = {});

}  // namespace convoy::launcher
