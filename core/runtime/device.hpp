#pragma once

// Handles are cheap to copy and share what they point to. Failures throw base::RunError, which names the call and
// the OpenCL status. Only this folder's source files include an OpenCL header.

#include <array>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/base/error.hpp"
#include "core/runtime/abilities.hpp"
#include "core/runtime/program_source.hpp"

namespace convoy::runtime {

// Holds the compiler's log.
class BuildError : public base::RunError {
 public:
  using base::RunError::RunError;
};

class Buffer {
 public:
  size_t size() const;
  explicit operator bool() const { return state != nullptr; }
  // `offset` is a multiple of Abilities::sub_buffer_alignment.
  Buffer slice(size_t offset, size_t bytes) const;

  struct State;
  std::shared_ptr<State> state;
};

// Host memory that a device copies to and from at full speed.
class PinnedMemory {
 public:
  std::span<std::byte> bytes() const;

  struct State;
  std::shared_ptr<State> state;
};

class Event {
 public:
  void wait() const;  // returns at once for an empty event
  bool done() const;
  std::array<uint64_t, 2> start_and_end_ns() const;  // needs a profiling queue

  struct State;
  std::shared_ptr<State> state;
};

struct Grid {
  std::array<size_t, 3> groups{1, 1, 1};
  std::array<size_t, 3> group_size{1, 1, 1};
};

// An empty Buffer is a null pointer.
using KernelArgument = std::variant<Buffer, int32_t, uint32_t, uint64_t, float, double>;

// A kernel with its arguments and grid set once.
class Kernel {
 public:
  struct State;
  std::shared_ptr<State> state;
};

// In order. Nothing waits unless its name says so, so host memory must outlive the command.
// Events cost time: one is made only where `done` is given.
class Queue {
 public:
  void launch(const Kernel& kernel, Event* done = nullptr) const;
  void write(const Buffer& to, size_t offset, std::span<const std::byte> from, Event* done = nullptr) const;
  void read(const Buffer& from, size_t offset, std::span<std::byte> to, Event* done = nullptr) const;
  void copy(const Buffer& from, const Buffer& to, size_t bytes, Event* done = nullptr) const;
  void fill(const Buffer& buffer, uint8_t byte) const;
  void write_and_wait(const Buffer& to, size_t offset, std::span<const std::byte> from) const;
  void read_and_wait(const Buffer& from, size_t offset, std::span<std::byte> to) const;
  Event mark() const;                        // completes with all that was queued before; flushes
  void run_after(const Event& event) const;  // later commands wait for an event of the same context
  void flush() const;
  void finish() const;

  struct State;
  std::shared_ptr<State> state;
};

// A device, or a part of one, inside a context that it may share with others. Safe to use from several threads.
class Device {
 public:
  const Abilities& abilities() const;
  bool shares_context_with(const Device& other) const;
  Buffer allocate(size_t bytes) const;
  PinnedMemory allocate_pinned(size_t bytes) const;
  // Pins the caller's pages, which must outlive the result. Memory is pinned for one context only.
  PinnedMemory pin(std::span<std::byte> memory) const;
  // Memory of this device that another driver has exported. The file descriptor passes to OpenCL.
  Buffer import_memory(int descriptor, size_t bytes) const;
  Queue make_queue(bool profiling = false) const;
  // Programs are cached in memory and on disk. Throws BuildError.
  Kernel bind(const ProgramSource& source, const std::string& kernel, const std::vector<KernelArgument>& arguments,
              const Grid& grid) const;

  struct State;
  std::shared_ptr<State> state;
};

}  // namespace convoy::runtime
