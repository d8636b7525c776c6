#pragma once

#include "core/data/sources/csv/rows.hpp"

namespace convoy::data {

// "Class Name", "class_name" and "# className" are one heading, as are "pixel1" and "pixel2".
std::string plain_heading(const std::string& cell);

// The columns that have the likeliest of the usual headings.
std::vector<size_t> label_headed(const Cells& header);
std::vector<size_t> path_headed(const Cells& header);

// A row's number or id, or no heading at all.
bool is_bookkeeping(const std::string& heading);

// The columns with the heading that a config gives: exactly so, or else but for case and spaces.
std::vector<size_t> columns_named(const Cells& header, const std::string& name);

// pandas heads unnamed columns 0, 1, 2 and so on. They are not pixels if they pass 255, stand beside "label", or
// count from 0 for longer than a row of data would by chance.
bool is_numbered_header(const Cells& cells);

}  // namespace convoy::data
