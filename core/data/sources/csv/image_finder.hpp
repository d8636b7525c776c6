#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace convoy::data {

// Finds the files that a table names without their extensions, or with other spaces or accents than they have on disk.
// Each folder is listed once.
class ImageFinder {
 public:
  // Names are relative to `root`, or to the table's folder if that is empty.
  ImageFinder(const std::filesystem::path& table, const std::string& root);

  // The paths in the folder that a cell may stand for. A name with an image's extension stands, found or not.
  std::vector<std::string> matches(std::string name);

 private:
  std::string as_on_disk(const std::string& name);
  std::string entry_spelt_like(const std::string& part, const std::string& below);
  const std::vector<std::string>& files_in(const std::string& below);
  bool is_folder(const std::string& below) const;

  std::filesystem::path folder_;
  bool has_root_;
  std::optional<bool> slash_means_root_;
  std::map<std::string, std::vector<std::string>> listed_;
  std::map<std::string, std::map<std::string, std::string>> spellings_;  // of each folder's entries and their stems
};

// Tables that were made on Windows have backslashes.
std::string with_slashes(std::string path);

}  // namespace convoy::data
