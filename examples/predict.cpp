// Classifies image files with a saved model, one at a time as a server would. It links convoy::serial, and so no MPI.

#include <algorithm>
#include <convoy/convoy.hpp>
#include <iostream>

int main(int count, char** words) try {
  if (count < 3) {
    std::cerr << "usage: predict MODEL IMAGE...\n";
    return 2;
  }
  convoy::Sequential model = convoy::Sequential::load(words[1], {.precision = "fp32"});
  const std::vector<std::string> names = model.class_names();
  for (int i = 2; i < count; ++i) {
    const convoy::Tensor scores = model.predict_images({words[i]});
    const auto best = std::ranges::max_element(scores.floats()) - scores.floats().begin();
    std::cout << words[i] << '\t' << (names.empty() ? std::to_string(best) : names[best]) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
