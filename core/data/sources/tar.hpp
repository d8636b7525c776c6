#pragma once

#include <vector>

#include "core/data/file_bytes.hpp"

namespace convoy::data {

struct TarMember {
  std::string name;
  std::string_view content;
};

// The files of a ustar, GNU or pax archive, in order. A hard link has its original's content.
std::vector<TarMember> regular_members(const FileBytes& tar);

}  // namespace convoy::data
