#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace convoy::data {

// Finds the files that a table names without their extensions. Each folder is listed once.
class ImageFinder {
 public:
  explicit ImageFinder(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // The paths in the folder that a cell may stand for. A name with an image's extension is not looked up.
  std::vector<std::string> matches(std::string name);

 private:
  const std::vector<std::string>& files_in(const std::string& below);

  std::filesystem::path folder_;
  std::map<std::string, std::vector<std::string>> listed_;
};

// Tables that were made on Windows have backslashes.
std::string with_slashes(std::string path);

}  // namespace convoy::data
