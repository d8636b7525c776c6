#pragma once

#include "core/data/sources/csv/head.hpp"

namespace convoy::data {

enum class ImageForm { name, pixel_cell, pixel_columns };

// What each of a table's columns holds.
struct CsvColumns {
  size_t count = 0;
  ImageForm form = ImageForm::name;
  std::vector<size_t> image;  // one column, or one for each pixel
  std::vector<size_t> labels;
  bool label_is_guessed = false;  // neither the config nor a heading says that it is the label
};

// Throws base::InputError where a column's meaning would be a guess among several.
CsvColumns choose_columns(const FileBytes& file, const CsvHead& head, const CsvOptions& options);

}  // namespace convoy::data
