#include "parallel/reduce/nccl/nccl_transport.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <optional>

#include "parallel/comm/clock.hpp"
#include "parallel/reduce/cuda/driver.hpp"
#include "parallel/reduce/cuda/library.hpp"

namespace convoy::parallel {
namespace {

// From nccl.h.
constexpr int nccl_float32 = 7, nccl_bfloat16 = 9, nccl_sum = 0;

struct UniqueId {
  char bytes[128];
};

const cuda::Library& nccl() {
  static const cuda::Library library("libnccl.so.2");
  return library;
}

void require_nccl_success(const char* function, int status) {
  if (status == 0) return;
  throw base::RunError(fmt::format("{} failed: {}", function, nccl().call<const char*>("ncclGetErrorString", status)));
}

template <typename... Arguments>
void call_nccl(const char* function, Arguments... arguments) {
  require_nccl_success(function, nccl().call(function, arguments...));
}

class NcclTransport final : public Transport {
 public:
  NcclTransport(const Participants& participants, int lane)
      : job_(participants.ranks.duplicate()),
        timeline_(participants.timeline),
        lane_(lane),
        bytes_((std::min<size_t>(participants.bytes(), (128 << 20) - 1) / cuda::page_bytes + 1) * cuda::page_bytes) {
    on_every_rank(*job_, [&] {
      for (const Endpoint& endpoint : participants.endpoints) members_.emplace_back(endpoint, bytes_);
    });
    UniqueId id{};
    const std::string shared = on_first_rank(*job_, [&] {
      call_nccl("ncclGetUniqueId", &id);
      return std::string(id.bytes, sizeof id.bytes);
    });
    std::memcpy(id.bytes, shared.data(), sizeof id.bytes);
    on_every_rank(*job_, [&] {
      int rank = participants.topology.first_replica;
      for_all_members([&](Member& member) {
        return nccl().call("ncclCommInitRank", &member.communicator, participants.topology.replicas(), id, rank++);
      });
    });
  }

  void all_reduce(Message& message) override {
    for (const Slice round : message.rounds(bytes_)) {
      for (size_t i = 0; i < members_.size(); ++i) members_[i].stage(message.replicas[i], message.type, round);
      for (const Member& member : members_) member.latest.wait();
      timeline_.time("sum a bucket", lane_, [&] { add_staged(message.type, round.count); });
      for (size_t i = 0; i < members_.size(); ++i) {
        Member& member = members_[i];
        unpack(member.endpoint.incoming, member.staging.buffer, message.type, round, message.replicas[i].result);
        message.replicas[i].done = member.latest = member.endpoint.incoming.mark();
      }
    }
  }

  bool overlaps_backward() const override { return false; }
  uint64_t device_bytes() const override { return bytes_; }

 private:
  struct Member {
    Member(const Endpoint& endpoint, size_t bytes)
        : endpoint(endpoint),
          gpu(endpoint.assigned),
          library(nccl()),
          staging(cuda::allocate_shared(gpu, endpoint.assigned.device, bytes)),
          mapping(gpu, staging.descriptor, bytes) {}
    // Unlike ncclCommDestroy, this also ends a kernel that waits for a dead rank.
    ~Member() {
      if (communicator != nullptr) library.call("ncclCommAbort", communicator);
    }

    void stage(const Contribution& own, base::DType type, Slice round) {
      own.ready.wait();
      latest.wait();
      if (own.parts.empty()) {
        endpoint.outgoing.fill(staging.buffer, 0);
      } else {
        pack(endpoint.outgoing, own.parts.front(), type, round, staging.buffer);
      }
      latest = endpoint.outgoing.mark();
    }

    Endpoint endpoint;
    cuda::Gpu gpu;
    const cuda::Library& library;
    cuda::SharedBuffer staging;
    cuda::Mapping mapping;
    void* communicator = nullptr;
    runtime::Event latest;  // OpenCL's last work on the staging buffer
  };

  // One thread may speak for several GPUs only within a group.
  void for_all_members(const std::function<int(Member&)>& call) {
    call_nccl("ncclGroupStart");
    int status = 0;
    for (Member& member : members_) {
      const cuda::Gpu::Current current(member.gpu);
      if (status == 0) status = call(member);
    }
    const cuda::Gpu::Current current(members_.front().gpu);
    const int ending = nccl().call("ncclGroupEnd");
    if (status == 0 && ending == 0) return;
    throw base::RunError(fmt::format("NCCL failed: {}", nccl().call<const char*>("ncclGetLastError", nullptr)));
  }

  void add_staged(base::DType type, size_t count) {
    // NCCL's first call blocks until all ranks have made it, and such a wait cannot be called off.
    job_->when_all_have_come([&] {
      for_all_members([&](Member& member) {
        const cuda::Address values = member.mapping.address();
        return nccl().call("ncclAllReduce", values, values, count,
                           type == base::DType::bf16 ? nccl_bfloat16 : nccl_float32, nccl_sum, member.communicator,
                           member.gpu.stream());
      });
    });
    const auto is_done = [](const Member& member) {
      int status = 0;
      call_nccl("ncclCommGetAsyncError", member.communicator, &status);
      require_nccl_success("ncclAllReduce", status);
      return member.gpu.is_idle();
    };
    // A wait for others hides from the watchdog. This one does so only for long enough that a frozen rank is named
    // first, since a GPU that hangs here would keep every rank waiting.
    constexpr double head_start_seconds = 2;
    const Stopwatch waited;
    const auto all_done = [&] { return std::ranges::all_of(members_, is_done); };
    job_->wait_until([&] { return all_done() || waited.seconds() > head_start_seconds; }, [&] { back_off(waited); });
    for (; !all_done(); back_off(waited)) job_->throw_if_abandoned();
  }

  const std::shared_ptr<Communicator> job_;
  Timeline& timeline_;
  const int lane_;
  const size_t bytes_;
  std::deque<Member> members_;
};

}  // namespace

std::unique_ptr<Transport> open_nccl_transport(const Participants& participants, int lane) {
  return std::make_unique<NcclTransport>(participants, lane);
}

}  // namespace convoy::parallel
