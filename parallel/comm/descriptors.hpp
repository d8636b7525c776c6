#pragma once

#include <utility>
#include <vector>

#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Returns a system call's result. If that is negative, throws base::RunError with errno's text.
int checked_call(int64_t result, const char* call);

// Collective among the ranks of one host. Returns every rank's descriptors, back to back in rank order. If it fails
// on any rank, all throw.
std::vector<Descriptor> gather_descriptors(Communicator& host, std::vector<Descriptor> mine);

}  // namespace convoy::parallel
