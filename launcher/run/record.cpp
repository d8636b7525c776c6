#include "launcher/run/record.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/files.hpp"

namespace convoy::launcher {
namespace {

constexpr int record_version = 1;

}  // namespace

void add_run_ending(const std::filesystem::path& path, const std::string& ending) {
  Json json = Json::parse(base::read_file(path));
  json["ending"] = ending;
  base::write_atomically(path, indented_json(json) + "\n");
}

std::optional<config::RunRecord> read_run_record(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  try {
    const auto json = Json::parse(base::read_file(path));
    if (json.at("convoy_run_version").get<int>() > record_version) {
      throw base::InputError(fmt::format("{}: this run is from a newer version of Convoy; use that", path.string()));
    }
    return config::RunRecord{json.at("asked"), json.at("settled"), json.value("ending", "")};
  } catch (const Json::exception&) {
    throw base::InputError(fmt::format("{}: is damaged, or not Convoy's; choose another --output", path.string()));
  }
}

void write_run_record(const std::filesystem::path& path, const config::RunRecord& record, const Json& job) {
  const Json json{
      {"convoy_run_version", record_version}, {"asked", record.asked}, {"settled", record.settled}, {"job", job}};
  base::write_atomically(path, indented_json(json) + "\n");
}

}  // namespace convoy::launcher
