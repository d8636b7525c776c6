#pragma once

#include <deque>
#include <filesystem>
#include <mutex>

#include "core/plan/launch_record.hpp"
#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {

// What the devices and the communication threads do in a few steps, for train.trace. It records only while it is on.
class Timeline {
 public:
  // Commands on `queue`, which must profile, go on the named track. Waits for the queue, to set its clock by the
  // host's.
  void add_track(const std::string& name, const runtime::Queue& queue);
  bool is_on() const { return !tracks_.empty(); }

  // Null while it is off.
  std::vector<plan::LaunchRecord>* launches(const runtime::Queue& queue);
  void add_command(const runtime::Queue& queue, const char* name, const runtime::Event& event);
  // Times host work for a lane's communication track.
  void time(const char* name, int lane, const std::function<void()>& work);

  // Collective. Rank 0 writes all ranks' tracks in Chrome's trace format.
  void write(const std::filesystem::path& path, Communicator& communicator) const;
  void turn_off();

 private:
  struct Track {
    std::string name;
    runtime::Queue queue;
    int64_t clock_offset_ns = 0;
    std::vector<plan::LaunchRecord> launches;
  };
  struct HostSpan {
    const char* name;
    int lane;
    int64_t start_ns, end_ns;
  };

  std::string events(int rank, int64_t origin_ns) const;

  std::mutex mutex_;
  int64_t start_ns_ = 0;
  std::deque<Track> tracks_;
  std::vector<HostSpan> host_spans_;
};

}  // namespace convoy::parallel
