#pragma once

#include <filesystem>
#include <string_view>

namespace convoy::launcher {

// A file that is open for appending, and made if it is missing. Failures throw base::RunError.
class AppendedFile {
 public:
  explicit AppendedFile(std::filesystem::path path);
  AppendedFile(const AppendedFile&) = delete;
  AppendedFile& operator=(const AppendedFile&) = delete;
  ~AppendedFile();

  // Unbuffered, so the bytes outlive a kill.
  void append(std::string_view bytes) const;
  void cut_to(size_t size) const;

  // The system drops a lock with its process, so a killed job leaves none.
  enum class Lock { taken, held_by_another, unsupported };
  Lock try_lock() const;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace convoy::launcher
