#include "launcher/run/record.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "launcher/json.hpp"

namespace convoy::launcher {
namespace {

constexpr int record_version = 1;

std::string setting_or_unset(const config::Settings& settings, const std::string& key) {
  const auto found = settings.find(key);
  return found != settings.end() ? found->second : "unset";
}

}  // namespace

std::optional<RunRecord> read_run_record(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  try {
    const auto json = nlohmann::json::parse(base::read_file(path));
    if (json.at("convoy_run_version").get<int>() > record_version) {
      throw base::InputError(fmt::format("{}: this run is from a newer version of Convoy; use that", path.string()));
    }
    return RunRecord{json.at("asked"), json.at("settled")};
  } catch (const nlohmann::json::exception&) {
    throw base::InputError(fmt::format("{}: is damaged, or not Convoy's; choose another --output", path.string()));
  }
}

void write_run_record(const std::filesystem::path& path, const RunRecord& record) {
  JsonObject json;
  json.add("convoy_run_version", record_version);
  json.add("asked", json_object(record.asked)).add("settled", json_object(record.settled));
  base::write_atomically(path, indent_json(json.text()) + "\n");
}

std::string SettingChange::describe() const { return fmt::format("{} was {} and is now {}", key, before, after); }

std::vector<SettingChange> find_changes(const RunRecord& record, const config::Settings& now) {
  std::set<std::string> keys;
  for (const auto& setting : record.asked) keys.insert(setting.first);
  for (const auto& setting : now) keys.insert(setting.first);
  std::vector<SettingChange> changes;
  for (const std::string& key : keys) {
    SettingChange change{key, setting_or_unset(record.asked, key), setting_or_unset(now, key)};
    if (json_text(change.before) == json_text(change.after)) continue;
    if (const auto settled = record.settled.find(key); settled != record.settled.end()) {
      if (change.after == settled->second || change.after == "auto") continue;
      change.before = settled->second;
    }
    changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace convoy::launcher
