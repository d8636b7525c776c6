#include "parallel/setup/timeline.hpp"

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {
namespace {

// The wall clock, since it is the one that hosts share.
int64_t wall_ns() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

}  // namespace

void Timeline::add_track(const std::string& name, const runtime::Queue& queue) {
  if (tracks_.empty()) start_ns_ = wall_ns();
  const auto device_ns = static_cast<int64_t>(queue.mark().start_and_end_ns()[1]);
  tracks_.push_back({name, queue, wall_ns() - device_ns});
}

std::vector<plan::LaunchRecord>* Timeline::launches(const runtime::Queue& queue) {
  for (Track& track : tracks_) {
    if (track.queue.state == queue.state) return &track.launches;
  }
  return nullptr;
}

void Timeline::add_command(const runtime::Queue& queue, const char* name, const runtime::Event& event) {
  const std::lock_guard lock(mutex_);
  if (auto* records = launches(queue)) records->push_back({.kernel = name, .event = event});
}

void Timeline::time(const char* name, int lane, const std::function<void()>& work) {
  const int64_t start = wall_ns();
  work();
  const std::lock_guard lock(mutex_);
  if (is_on()) host_spans_.push_back({name, lane, start, wall_ns()});
}

std::string Timeline::events(int rank, int64_t origin_ns) const {
  using nlohmann::json;
  std::vector<std::string> lines;
  const auto add = [&](json event, size_t track) {
    event.update({{"pid", rank}, {"tid", track}});
    lines.push_back(event.dump(-1, ' ', false, json::error_handler_t::replace));
  };
  const auto add_name = [&](const char* kind, const std::string& name, size_t track) {
    add({{"ph", "M"}, {"name", kind}, {"args", {{"name", name}}}}, track);
  };
  const auto add_span = [&](const std::string& name, int64_t start, int64_t end, const json& details, size_t track) {
    const double begins = 1e-3 * static_cast<double>(start - origin_ns),
                 lasts = 1e-3 * static_cast<double>(end - start);
    add({{"ph", "X"}, {"name", name}, {"ts", begins}, {"dur", lasts}, {"args", details}}, track);
  };
  add_name("process_name", name_rank(rank), 0);
  size_t lanes = 1;
  for (const HostSpan& span : host_spans_) {
    add_span(span.name, span.start_ns, span.end_ns, json::object(), span.lane);
    lanes = std::max<size_t>(lanes, span.lane + 1);
  }
  for (size_t lane = 0; lane < lanes; ++lane) {
    add_name("thread_name", lanes == 1 ? "communication" : "communication " + std::to_string(lane), lane);
  }
  for (size_t i = 0; i < tracks_.size(); ++i) {
    add_name("thread_name", tracks_[i].name, lanes + i);
    for (const plan::LaunchRecord& launch : tracks_[i].launches) {
      const auto times = launch.event.start_and_end_ns();
      const json details{
          {"variant", launch.variant}, {"work", launch.work}, {"flops", launch.flops}, {"bytes", launch.bytes}};
      add_span(launch.layer.empty() ? launch.kernel : launch.layer + ": " + launch.kernel,
               static_cast<int64_t>(times[0]) + tracks_[i].clock_offset_ns,
               static_cast<int64_t>(times[1]) + tracks_[i].clock_offset_ns, details, lanes + i);
    }
  }
  return base::join(lines, ",\n");
}

void Timeline::write(const std::filesystem::path& path, Communicator& communicator) const {
  const int64_t origin = gather_values<int64_t>(communicator, {start_ns_}).front();
  const std::vector<std::string> ranks = communicator.gather_all(events(communicator.rank(), origin));
  if (communicator.rank() == 0)
    base::write_atomically(path, "{\"traceEvents\": [\n" + base::join(ranks, ",\n") + "\n]}\n");
}

void Timeline::turn_off() {
  const std::lock_guard lock(mutex_);
  tracks_.clear();
  host_spans_.clear();
}

}  // namespace convoy::parallel
