#pragma once

#include "core/data/file_bytes.hpp"
#include "core/data/sources/labels/labels.hpp"

namespace convoy::data {

// The binary version: each record is a label byte (CIFAR-100: a coarse one, then the fine one that is used) and three
// planes of 32x32 bytes.
LabelledImages parse_cifar(const std::vector<FileBytes>& files, config::DataFormat format);

// A folder stands for its training or its test files. Class names come from the list beside the files, if it is there.
LabelledImages read_cifar(const std::vector<std::string>& paths, config::DataFormat format, bool training);

}  // namespace convoy::data
