#include "parallel/reduce/peer/peer_transport.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <optional>
#include <set>

#include "core/base/text.hpp"
#include "parallel/comm/bytes.hpp"
#include "parallel/reduce/across_hosts.hpp"
#include "parallel/reduce/cuda/driver.hpp"
#include "parallel/reduce/host_group.hpp"
#include "parallel/setup/pinned_window.hpp"

namespace convoy::parallel {
namespace {

// A GPU that several users share runs them in turns, and each turn costs about 0.3 ms.
bool has_shared_gpus(const Participants& participants) {
  std::vector<uint64_t> mine;
  const int host = participants.topology.host_of_rank[participants.ranks.rank()];
  for (const Endpoint& endpoint : participants.endpoints) {
    mine.push_back(base::hash_bytes(endpoint.assigned.hardware_id, host));
  }
  const std::vector<uint64_t> all = gather_values(participants.ranks, mine);
  return std::set(all.begin(), all.end()).size() < all.size();
}

class PeerTransport final : public Transport {
 public:
  PeerTransport(const Participants& participants, int lane)
      : timeline_(participants.timeline), lane_(lane), overlaps_(!has_shared_gpus(participants)) {
    Communicator& job = participants.ranks;
    on_every_rank(job, [&] {
      for (const Endpoint& endpoint : participants.endpoints) peers_.emplace_back(endpoint);
    });
    group_.emplace(job, participants.topology);
    // Where hosts or ranks differ in their numbers of GPUs, some slices are longer than an even share.
    const int least_slices = group_->rails() * std::ranges::min(participants.topology.replicas_of_rank);
    unevenness_ = largest_of_ranks(job, base::ceil_div(group_->replicas(), least_slices));
    const size_t most_bytes = overlaps_ ? 16 << 20 : 128 << 20;
    outbox_bytes_ = (std::min(participants.bytes(), most_bytes - 1) / cuda::page_bytes + 1) * cuda::page_bytes;

    std::vector<Descriptor> staging;
    on_every_rank(job, [&] {
      for (Peer& peer : peers_) staging.push_back(allocate_for(peer));
      if (!group_->is_whole_job())
        window_.emplace(*single_process(), peers_.size() * inbox_bytes(), participants.devices());
    });
    on_every_rank(job, [&] {
      for (const Descriptor& memory : gather_descriptors(group_->ranks(), std::move(staging))) {
        for (Peer& peer : peers_) peer.mappings.emplace_back(peer.gpu, memory, device_bytes());
      }
    });
  }

  void all_reduce(Message& message) override {
    for (const Slice slice : message.rounds(outbox_bytes_ / message.order->most_parts / unevenness_)) {
      const Round round{message, slice, base::size_of(message.type)};
      for (int i = 0; i < std::ssize(peers_); ++i) fill_outbox(round, i);
      timeline_.time("sum a bucket", lane_, [&] {
        copy_among_gpus([&](int i, int other) { scatter_parts(round, i, other); });
        add_slices(round);
        copy_among_gpus([&](int i, int other) { send_sum(round, i, other); });
      });
      for (size_t i = 0; i < peers_.size(); ++i) {
        Peer& peer = peers_[i];
        unpack(peer.endpoint.incoming, peer.staging, message.type, slice, message.replicas[i].result);
        message.replicas[i].done = peer.latest = peer.endpoint.incoming.mark();
      }
    }
  }

  bool overlaps_backward() const override { return overlaps_; }
  uint64_t device_bytes() const override { return outbox_bytes_ + inbox_bytes(); }

 private:
  struct Peer {
    explicit Peer(const Endpoint& endpoint) : endpoint(endpoint), gpu(endpoint.assigned) {}

    Endpoint endpoint;
    cuda::Gpu gpu;
    runtime::Buffer staging, order;
    std::vector<uint32_t> order_on_host;
    runtime::Kernel add_f32, add_bf16;
    std::deque<cuda::Mapping> mappings;  // the staging buffers of all the host's replicas
    runtime::Event latest;               // OpenCL's last work on the staging buffer
  };

  struct Round {
    const Message& message;
    Slice slice;
    size_t value_bytes;
  };

  // A part of the staging buffer.
  struct Region {
    size_t offset = 0, bytes = 0;
  };

  // The extra page holds what rounding adds to the slices.
  size_t inbox_bytes() const { return outbox_bytes_ + cuda::page_bytes; }
  int replica_of(int peer) const { return group_->first_replica() + peer; }

  // `replica`'s slice of the part with this number.
  Region in_outbox(const Round& round, int replica, int part) const {
    const Slice slice = group_->slice_of_replica(replica, round.slice.count);
    return {(part * round.slice.count + slice.first) * round.value_bytes, slice.count * round.value_bytes};
  }
  Region in_inbox(const Round& round, int replica, int part) const {
    const size_t bytes = in_outbox(round, replica, 0).bytes;
    return {outbox_bytes_ + part * bytes, bytes};
  }

  Descriptor allocate_for(Peer& peer) const {
    constexpr size_t most_parts_of_replica = 64;  // two for each level of the tree
    const runtime::Device& device = peer.endpoint.assigned.device;
    cuda::SharedBuffer shared = cuda::allocate_shared(peer.gpu, device, device_bytes());
    peer.staging = shared.buffer;
    peer.order = device.allocate(2 * most_parts_of_replica * group_->replicas() * sizeof(uint32_t));
    const runtime::Grid grid{{8 * static_cast<size_t>(device.abilities().compute_units), 1, 1},
                             {static_cast<size_t>(device.abilities().power_of_two_group(256)), 1, 1}};
    const std::vector<runtime::KernelArgument> arguments{peer.staging.slice(outbox_bytes_, inbox_bytes()), peer.order};
    runtime::ProgramSource source{.file = "reduce/add.cl"};
    peer.add_f32 = device.bind(source, "add_in_order", arguments, grid);
    peer.add_bf16 = device.bind(source.define("STORAGE_BF16"), "add_in_order", arguments, grid);
    return std::move(shared.descriptor);
  }

  // Within a GPU a copy runs on its cores, and is OpenCL's, since CUDA's would interrupt backward.
  void copy(int from_peer, Region from, int to_replica, Region to) const {
    const Peer& peer = peers_[from_peer];
    if (to_replica == replica_of(from_peer)) {
      return peer.endpoint.outgoing.copy(peer.staging.slice(from.offset, from.bytes),
                                         peer.staging.slice(to.offset, to.bytes), from.bytes);
    }
    peer.gpu.copy(peer.mappings[replica_of(from_peer)].address() + from.offset,
                  peer.mappings[to_replica].address() + to.offset, from.bytes);
  }

  // Each GPU starts with its next neighbour, so that no link carries everyone's copies at once.
  void copy_among_gpus(const std::function<void(int peer, int other)>& send) {
    for (int i = 0; i < std::ssize(peers_); ++i) {
      send(i, replica_of(i));
      peers_[i].latest = peers_[i].endpoint.outgoing.mark();
    }
    for (int i = 0; i < std::ssize(peers_); ++i) {
      peers_[i].latest.wait();
      for (int hop = 1; hop < group_->replicas(); ++hop) send(i, (replica_of(i) + hop) % group_->replicas());
    }
    for (const Peer& peer : peers_) peer.gpu.finish();
    group_->barrier();
  }

  void fill_outbox(const Round& round, int i) const {
    const Peer& peer = peers_[i];
    const Contribution& own = round.message.replicas[i];
    peer.endpoint.wait_idly(own.ready);
    peer.latest.wait();
    const size_t bytes = round.slice.count * round.value_bytes;
    for (size_t part = 0; part < own.parts.size(); ++part) {
      pack(peer.endpoint.outgoing, own.parts[part], round.message.type, round.slice,
           peer.staging.slice(part * bytes, bytes));
    }
  }

  void scatter_parts(const Round& round, int i, int other) const {
    const std::vector<int>& parts = round.message.order->parts_of_replica;
    const int first = std::reduce(parts.begin(), parts.begin() + replica_of(i));
    for (int part = 0; part < parts[replica_of(i)]; ++part) {
      copy(i, in_outbox(round, other, part), other, in_inbox(round, other, first + part));
    }
  }

  void send_sum(const Round& round, int i, int other) const {
    copy(i, in_inbox(round, replica_of(i), 0), other, in_outbox(round, replica_of(i), 0));
  }

  // Leaves the job's sum of each slice in part 0 of its inbox.
  void add_slices(const Round& round) {
    const std::vector<Addition>& additions = round.message.order->on_host;
    for (int i = 0; i < std::ssize(peers_); ++i) {
      Peer& peer = peers_[i];
      const size_t count = group_->slice_of_replica(replica_of(i), round.slice.count).count;
      peer.order_on_host = {static_cast<uint32_t>(count), static_cast<uint32_t>(additions.size())};
      for (const Addition& addition : additions) {
        peer.order_on_host.push_back(addition.into);
        peer.order_on_host.push_back(addition.from);
      }
      peer.endpoint.outgoing.write(peer.order, 0, std::as_bytes(std::span(peer.order_on_host)));
      peer.endpoint.outgoing.launch(round.message.type == base::DType::bf16 ? peer.add_bf16 : peer.add_f32);
    }
    if (group_->rail() != nullptr) add_across_hosts(round);
  }

  void add_across_hosts(const Round& round) {
    const SumOrder& order = *round.message.order;
    const Slice own = group_->slice_of_this_rank(round.slice.count);
    const auto in_window = [&](int i, size_t part) {
      const Slice slice = group_->slice_of_replica(replica_of(i), round.slice.count);
      return window_->view(i).subspan((part * own.count + slice.first - own.first) * round.value_bytes,
                                      slice.count * round.value_bytes);
    };
    std::vector<std::byte*> parts;
    for (size_t part = 0; part < order.sent.size(); ++part) {
      parts.push_back(in_window(0, part).data());
      for (int i = 0; i < std::ssize(peers_); ++i) {
        peers_[i].endpoint.outgoing.read(peers_[i].staging, in_inbox(round, replica_of(i), order.sent[part]).offset,
                                         in_window(i, part));
      }
    }
    for (Peer& peer : peers_) peer.latest = peer.endpoint.outgoing.mark();
    for (const Peer& peer : peers_) peer.latest.wait();
    across_hosts_.run(*group_->rail(), round.message.type, order, parts, own.count, window_->view().data());
    for (int i = 0; i < std::ssize(peers_); ++i) {
      peers_[i].endpoint.outgoing.write(peers_[i].staging, outbox_bytes_, in_window(i, 0));
    }
  }

  Timeline& timeline_;
  const int lane_;
  const bool overlaps_;
  size_t outbox_bytes_ = 0, unevenness_ = 1;
  std::deque<Peer> peers_;  // this rank's
  std::optional<HostGroup> group_;
  std::optional<PinnedWindow> window_;  // this rank's slices, on their way across hosts
  AllReduceAcrossHosts across_hosts_;
};

}  // namespace

std::unique_ptr<Transport> open_peer_transport(const Participants& participants, int lane) {
  return std::make_unique<PeerTransport>(participants, lane);
}

}  // namespace convoy::parallel
