#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace convoy::parallel {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// A short wait spins; a longer one leaves the core to whoever is being waited for.
constexpr double spinning_seconds = 3e-4;

// One turn of a polling loop.
inline void back_off(const Stopwatch& waited, double longest_seconds = 1e-3) {
  const double seconds = waited.seconds();
  if (seconds < spinning_seconds) return std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::duration<double>(std::min(seconds / 32, longest_seconds)));
}

}  // namespace convoy::parallel
