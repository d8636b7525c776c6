#pragma once

// When two texts are one name. Without utf8proc, these throw base::InputError for text beyond ASCII.

#include <string>
#include <string_view>

namespace convoy::data {

// With composed accents (NFC), and without any kind of space at either end.
std::string canonical_name(std::string_view text);

// Equal for names that differ only in case, punctuation or full-width forms. Empty for a single character: in
// character recognition, "a" and "A" are two classes.
std::string rough_spelling(std::string_view text);

// Whether a text is what spreadsheets, databases and pandas write for a value that is not there.
enum class Missing { no, maybe, surely };
Missing marks_missing_value(std::string_view text);

}  // namespace convoy::data
