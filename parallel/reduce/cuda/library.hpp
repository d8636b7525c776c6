#pragma once

#include <string>

namespace convoy::parallel::cuda {

// A library that is opened at run time, and stays open. Its functions are called by name, with no header, so each
// argument must have the size that the function's declaration gives it.
class Library {
 public:
  // Throws base::RunError if it is not installed.
  explicit Library(const char* file);

  template <typename Result = int, typename... Arguments>
  Result call(const char* function, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(find(function))(arguments...);
  }

 private:
  void* find(const char* function) const;

  std::string file_;
  void* handle_;
};

}  // namespace convoy::parallel::cuda
