#include "parallel/comm/shared_memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>

#include "core/base/error.hpp"
#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {

SharedMemory::SharedMemory(Communicator& host, size_t bytes) : bytes_(bytes) {
  std::vector<Descriptor> made;
  on_every_rank(host, [&] {
    if (host.rank() != 0) return;
    made.emplace_back(checked_call(memfd_create("convoy", MFD_CLOEXEC), "memfd_create"));
    checked_call(ftruncate(made.front().get(), static_cast<off_t>(bytes)), "sizing shared memory");
  });
  file_ = std::move(gather_descriptors(host, std::move(made)).front());
}

std::shared_ptr<std::byte> SharedMemory::map() const {
  void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  checked_call(memory == MAP_FAILED ? -1 : 0, "mapping shared memory");
  return {static_cast<std::byte*>(memory), [bytes = bytes_](std::byte* start) { munmap(start, bytes); }};
}

std::vector<int> find_hosts(Communicator& communicator, const base::Log& log) {
  if (communicator.size() == 1) return {0};
  const std::shared_ptr<Communicator> host = communicator.split_by_host();
  int first_rank = gather_values<int>(*host, {communicator.rank()}).front();
  try {
    const SharedMemory trial(*host, 1);
  } catch (const base::RunError& error) {
    first_rank = communicator.rank();
    if (host->rank() == 0) {
      log.warning(
          fmt::format("the ranks on {} cannot share memory, so gradients pass between them as MPI messages ({})",
                      host_name(), error.what()));
    }
  }
  std::vector<int> hosts = gather_values<int>(communicator, {first_rank});
  std::map<int, int> numbers;
  for (int& of_rank : hosts) of_rank = numbers.try_emplace(of_rank, static_cast<int>(numbers.size())).first->second;
  return hosts;
}

}  // namespace convoy::parallel
