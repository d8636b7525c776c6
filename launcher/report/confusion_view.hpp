#pragma once

#include "launcher/report/run_data.hpp"

namespace convoy::launcher {

// A shaded matrix, or for many classes a picture of it and the commonest mistakes.
std::string confusion_html(const Confusion& confusion, size_t colour);

// Precision, recall and F1 of the classes that do worst.
std::string class_figures_html(const Confusion& confusion);

}  // namespace convoy::launcher
