#include "parallel/replica/mailbox.hpp"

namespace convoy::parallel {

Mailbox::Mailbox(const Replica& replica, int sender, const std::vector<int>& receivers, size_t bytes)
    : replica_(&replica), sender_(sender) {
  if (receivers == std::vector{sender}) {
    own_copy_ = replica[sender].device.allocate(bytes);
    return;
  }
  std::vector<runtime::Device> devices{replica[sender].device};
  for (const int stage : receivers) {
    receivers_[stage].view = devices.size();
    devices.push_back(replica[stage].device);
  }
  window_.emplace(*single_process(), bytes, devices);
}

void Mailbox::send(const runtime::Buffer& from) {
  const runtime::Queue& queue = (*replica_)[sender_].queue;
  if (own_copy_) return queue.copy(from, own_copy_, own_copy_.size());
  queue.flush();
  for (const auto& entry : receivers_) entry.second.received.wait();
  queue.read(from, 0, window_->view(), &sent_);
  queue.flush();
}

void Mailbox::receive(int stage, const runtime::Buffer& to) {
  const runtime::Queue& queue = (*replica_)[stage].queue;
  if (own_copy_) return queue.copy(own_copy_, to, own_copy_.size());
  Receiver& receiver = receivers_.at(stage);
  sent_.wait();
  queue.write(to, 0, window_->view(receiver.view), &receiver.received);
  queue.flush();
}

}  // namespace convoy::parallel
