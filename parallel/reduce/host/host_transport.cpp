#include "parallel/reduce/host/host_transport.hpp"

#include <optional>

#include "parallel/reduce/across_hosts.hpp"
#include "parallel/reduce/host_group.hpp"
#include "parallel/setup/pinned_window.hpp"

namespace convoy::parallel {
namespace {

class HostTransport final : public Transport {
 public:
  HostTransport(const Participants& participants, int lane)
      : endpoints_(participants.endpoints),
        timeline_(participants.timeline),
        lane_(lane),
        group_(participants.ranks, participants.topology),
        downloaded_(endpoints_.size()),
        uploaded_(endpoints_.size()) {
    on_every_rank(participants.ranks, [&] {
      window_.emplace(group_.ranks(), (group_.replicas() + 1) * slot_bytes, participants.devices());
    });
  }

  void all_reduce(Message& message) override {
    for (const Slice round : message.rounds(part_bytes(message))) {
      download(message, round);
      timeline_.time("sum a bucket", lane_, [&] { add(message, round.count); });
      upload(message, round);
    }
  }

  bool overlaps_backward() const override { return true; }
  uint64_t device_bytes() const override { return 0; }

 private:
  static constexpr size_t slot_bytes = 9 << 19;  // a bucket of the default size passes in one round
  static constexpr size_t task_values = 1 << 15;

  static size_t part_bytes(const Message& message) { return slot_bytes / message.order->most_parts / 256 * 256; }
  std::span<std::byte> slot(int number, size_t device = 0) const {
    return window_->view(device).subspan(number * slot_bytes, slot_bytes);
  }

  void download(const Message& message, Slice round) {
    for (int i = 0; i < std::ssize(endpoints_); ++i) {
      const runtime::Queue& queue = endpoints_[i].outgoing;
      std::span<std::byte> room = slot(group_.first_replica() + i, i);
      endpoints_[i].wait_idly(message.replicas[i].ready);
      for (const DeviceArray& part : message.replicas[i].parts) {
        for_each_piece(part, message.type, round, [&](const runtime::Buffer& piece, size_t at) {
          queue.read(piece, 0, room.subspan(at, piece.size()), &downloaded_[i]);
          timeline_.add_command(queue, "download a bucket", downloaded_[i]);
        });
        room = room.subspan(part_bytes(message));
      }
      queue.flush();
    }
    for (const runtime::Event& event : downloaded_) event.wait();
    // The next sum replaces the last, which may still be on its way to a device.
    for (const runtime::Event& event : uploaded_) event.wait();
  }

  void add(const Message& message, size_t count) {
    if (group_.is_whole_job()) {
      const size_t tasks = (count + task_values - 1) / task_values;
      return group_.share(tasks, [&](size_t task) { add_slice(message, Slice{0, count}.part(task, tasks)); });
    }
    // Only a slice's own rank is on its rail.
    group_.barrier();
    add_slice(message, group_.slice_of_this_rank(count));
    group_.barrier();
  }

  void add_slice(const Message& message, Slice own) {
    const SumOrder& order = *message.order;
    if (own.count == 0) return;
    const size_t offset = own.first * base::size_of(message.type);
    std::vector<std::byte*> parts, sent;
    for (int replica = 0; replica < group_.replicas(); ++replica) {
      for (int part = 0; part < order.parts_of_replica[replica]; ++part) {
        parts.push_back(&slot(replica)[part * part_bytes(message) + offset]);
      }
    }
    std::byte* const sum = &slot(group_.replicas())[offset];
    if (group_.is_whole_job()) return add_in_order(message.type, parts, order.on_host, own.count, sum);
    add_in_order(message.type, parts, order.on_host, own.count, nullptr);
    for (const int part : order.sent) sent.push_back(parts[part]);
    across_hosts_.run(*group_.rail(), message.type, order, sent, own.count, sum);
  }

  void upload(Message& message, Slice round) {
    for (size_t i = 0; i < endpoints_.size(); ++i) {
      const runtime::Queue& queue = endpoints_[i].incoming;
      for_each_piece(message.replicas[i].result, message.type, round, [&](const runtime::Buffer& piece, size_t at) {
        queue.write(piece, 0, slot(group_.replicas(), i).subspan(at, piece.size()), &uploaded_[i]);
        timeline_.add_command(queue, "upload a bucket", uploaded_[i]);
      });
      queue.flush();
      message.replicas[i].done = uploaded_[i];
    }
  }

  const std::vector<Endpoint> endpoints_;
  Timeline& timeline_;
  const int lane_;
  HostGroup group_;
  std::optional<PinnedWindow> window_;
  AllReduceAcrossHosts across_hosts_;
  std::vector<runtime::Event> downloaded_, uploaded_;  // by endpoint
};

}  // namespace

std::unique_ptr<Transport> open_host_transport(const Participants& participants, int lane) {
  return std::make_unique<HostTransport>(participants, lane);
}

}  // namespace convoy::parallel
