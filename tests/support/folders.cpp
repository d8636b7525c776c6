#include "tests/support/folders.hpp"

#include <cstdlib>
#include <stdexcept>

namespace convoy::testing {

std::filesystem::path source_folder() { return CONVOY_SOURCE_FOLDER; }
std::filesystem::path build_folder() { return CONVOY_BUILD_FOLDER; }

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "convoy-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make a folder like " + name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace convoy::testing
