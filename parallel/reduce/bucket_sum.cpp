#include "parallel/reduce/bucket_sum.hpp"

#include <algorithm>
#include <utility>

#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {

BucketSum::BucketSum(const std::vector<Member>& members, int bucket, Timeline& timeline)
    : members_(members),
      timeline_(timeline),
      bucket_(bucket),
      bytes_(layout().buckets[bucket].count * sizeof(float)),
      computed_(members.size()),
      latest_(members.size()),
      delivered_(members.size()) {
  for (const Member& member : members) slots_.push_back({member.stage->parameters.buckets[bucket].gradient});
}

void BucketSum::prepare(const SumPlan& plan, bool through_host) {
  for (const auto& of_replica : plan.after_micro_batch) {
    for (const auto& moves : of_replica) {
      for (const SumPlan::Move& move : moves) {
        buffer(move.into);
        if (move.adds) addition(move);
      }
    }
  }
  for (const SumPlan::Move& move : plan.across_devices) addition(move);
  const size_t host_bytes = std::max<size_t>(plan.parts.size(), 1) * bytes_;
  if (!through_host || is_summed_in_place(plan) || (host_.state && host_.bytes().size() >= host_bytes)) return;
  for (const runtime::Event& event : delivered_) event.wait();
  host_ = members_.front().stage->device.allocate_pinned(host_bytes);
}

uint64_t BucketSum::device_bytes(int replica) const { return (slots_[replica].size() - 1) * bytes_; }

// A CPU's buffers are host memory already, and copying them out and back would take as long as the sum.
bool BucketSum::is_summed_in_place(const SumPlan& plan) const {
  const runtime::Device& first = members_.front().stage->device;
  return plan.parts.size() == 1 && std::ranges::all_of(members_, [&](const Member& member) {
           const runtime::Device& device = member.stage->device;
           return device.abilities().kind == runtime::DeviceKind::cpu && device.shares_context_with(first);
         });
}

const runtime::Buffer& BucketSum::buffer(SumPlan::Place place) {
  std::vector<runtime::Buffer>& slots = slots_[place.replica];
  while (std::ssize(slots) <= place.slot) slots.push_back(members_[place.replica].stage->device.allocate(bytes_));
  return slots[place.slot];
}

const runtime::Kernel& BucketSum::addition(const SumPlan::Move& move) {
  runtime::Kernel& kernel = additions_[{move.into, move.from}];
  if (kernel.state) return kernel;
  const runtime::Device& device = members_[move.into.replica].stage->device;
  const int group = std::min(device.abilities().max_work_group, 256);
  const auto vectors = static_cast<int64_t>(bytes_ / (4 * sizeof(float)));
  const runtime::Buffer into = buffer(move.into), from = buffer(move.from);
  return kernel = device.bind(
             {.file = "reduce/add.cl"}, "add_into", {into, from, static_cast<uint64_t>(vectors)},
             {{static_cast<size_t>(base::ceil_div(vectors, group)), 1, 1}, {static_cast<size_t>(group), 1, 1}});
}

void BucketSum::set_aside(const std::vector<SumPlan::Move>& moves) {
  for (const SumPlan::Move& move : moves) {
    const runtime::Queue& queue = members_[move.into.replica].stage->queue;
    if (move.adds) {
      queue.launch(addition(move));
    } else {
      queue.copy(buffer(move.from), buffer(move.into), bytes_);
    }
  }
}

void BucketSum::add_across_devices(const SumPlan& plan) {
  for (size_t replica = 0; replica < members_.size(); ++replica) {
    latest_[replica] = computed_[replica] = members_[replica].stage->queue.mark();
    members_[replica].side.outgoing.run_after(computed_[replica]);
  }
  for (const SumPlan::Move& move : plan.across_devices) {
    const runtime::Queue& queue = members_[move.into.replica].side.outgoing;
    queue.run_after(latest_[move.from.replica]);
    queue.launch(addition(move), &latest_[move.into.replica]);
    timeline_.add_command(queue, "add a bucket", latest_[move.into.replica]);
    queue.flush();
  }
}

void BucketSum::wait_until_computed() const {
  for (const runtime::Event& event : computed_) event.wait();
}

void BucketSum::copy_to_all(SumPlan::Place sum) {
  source_ = sum.replica;
  for (int replica = 0; replica < std::ssize(members_); ++replica) {
    const SumPlan::Place gradient{replica, 0};
    delivered_[replica] = latest_[source_];
    if (gradient == sum) continue;
    const runtime::Queue& queue = members_[replica].side.incoming;
    queue.run_after(computed_[replica]);
    queue.run_after(latest_[source_]);
    queue.copy(buffer(sum), buffer(gradient), bytes_, &delivered_[replica]);
    timeline_.add_command(queue, "copy a bucket", delivered_[replica]);
    queue.flush();
  }
}

void BucketSum::start_download(const SumPlan& plan) {
  source_ = -1;
  // The last step's sum may still be on its way from this memory to a slower device.
  for (const runtime::Event& event : delivered_) event.wait();
  for (size_t part = 0; part < plan.parts.size(); ++part) {
    const SumPlan::Place place = plan.parts[part];
    const runtime::Queue& queue = members_[place.replica].side.outgoing;
    runtime::Event& downloaded = latest_[place.replica];
    if (is_summed_in_place(plan)) {
      mapping_ = {place, queue.map(buffer(place), downloaded)};
    } else {
      queue.read(buffer(place), 0, host_.bytes().subspan(part * bytes_, bytes_), &downloaded);
    }
    timeline_.add_command(queue, "download a bucket", downloaded);
    queue.flush();
  }
}

std::span<float> BucketSum::wait_for_download() const {
  for (const runtime::Event& event : latest_) event.wait();
  return as_floats(mapping_ ? mapping_->bytes : host_.bytes());
}

SumPlan::Place BucketSum::unmap() {
  const auto [place, bytes] = *std::exchange(mapping_, std::nullopt);
  const runtime::Queue& queue = members_[place.replica].side.incoming;
  queue.run_after(latest_[place.replica]);
  queue.unmap(buffer(place), bytes, latest_[place.replica]);
  timeline_.add_command(queue, "upload a bucket", latest_[place.replica]);
  queue.flush();
  return place;
}

void BucketSum::abandon_download() noexcept {
  try {
    if (mapping_) unmap();
  } catch (const base::RunError&) {
    // It follows from the error that ended the step.
  }
}

void BucketSum::upload() {
  if (mapping_) return copy_to_all(unmap());
  for (size_t replica = 0; replica < members_.size(); ++replica) {
    const runtime::Queue& queue = members_[replica].side.incoming;
    queue.write(slots_[replica].front(), 0, host_.bytes().first(bytes_), &delivered_[replica]);
    timeline_.add_command(queue, "upload a bucket", delivered_[replica]);
    queue.flush();
  }
}

void BucketSum::rejoin() {
  for (int replica = 0; replica < std::ssize(members_); ++replica) {
    members_[replica].stage->queue.run_after(delivered_[replica]);
    if (source_ >= 0 && replica != source_) members_[source_].stage->queue.run_after(delivered_[replica]);
  }
}

}  // namespace convoy::parallel
