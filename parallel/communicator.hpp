#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::parallel {

// The ranks of a job. Collectives block, and one thread at a time may call them.
class Communicator {
 public:
  virtual ~Communicator() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;
  // In place, with the same bits on every rank.
  virtual void sum(std::span<float> values) = 0;
  virtual std::vector<std::string> gather_all(std::string_view mine) = 0;
  virtual std::string broadcast(std::string bytes, int root) = 0;
  // The same ranks, for use by another thread at the same time. Collective.
  virtual std::shared_ptr<Communicator> duplicate() = 0;
};

std::shared_ptr<Communicator> single_process();

}  // namespace convoy::parallel
