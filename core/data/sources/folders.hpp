#pragma once

#include "core/data/sources/file_list.hpp"

namespace convoy::data {

// Each root holds a sub-folder for each class. Classes are those names, over all roots, in byte order.
Listing list_class_folders(const std::vector<std::string>& roots, const base::Log& log);

}  // namespace convoy::data
