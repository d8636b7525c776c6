#pragma once

#include "core/config/experiment.hpp"
#include "core/data/sources/tar.hpp"

namespace convoy::data {

// The fields of a sample's KEY.json that `columns.label` names, as text. Throws base::InputError.
std::vector<std::string> json_labels(const FileBytes& tar, const TarMember& member, const config::ColumnsSpec& columns);

}  // namespace convoy::data
