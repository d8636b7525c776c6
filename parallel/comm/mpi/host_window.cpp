#include "parallel/comm/mpi/host_window.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/base/numbers.hpp"
#include "parallel/reduce/sum_order.hpp"

namespace convoy::parallel::mpi {
namespace {

constexpr size_t chunk_floats = 1 << 18;
constexpr size_t line_floats = 32;

void copy_around(const float* from, float* to, size_t count, size_t gap_first, size_t gap_end) {
  std::copy(from, from + gap_first, to);
  std::copy(from + gap_end, from + count, to + gap_end);
}

// Where Open MPI cannot make a window's file, it tells one rank and leaves the others waiting. So we look first.
bool has_room_for(size_t bytes, int ranks) {
  constexpr size_t for_messages_of_a_rank = 4 << 20;  // Open MPI's own file there, which fills as it is used
  const char* chosen = std::getenv("OMPI_MCA_osc_sm_backing_directory");
  const char* folder = chosen != nullptr ? chosen : "/dev/shm";
  struct statvfs space {};
  return access(folder, W_OK) == 0 && statvfs(folder, &space) == 0 &&
         space.f_bavail * space.f_frsize >= bytes + ranks * for_messages_of_a_rank;
}

}  // namespace

std::unique_ptr<HostWindow> HostWindow::open(MPI_Comm host, Liveness& liveness) {
  int rank = 0, size = 0;
  MPI_Comm_rank(host, &rank);
  MPI_Comm_size(host, &size);
  const size_t bytes = alignof(MeetingPoint) + sizeof(MeetingPoint) + (size + 1) * chunk_floats * sizeof(float);
  if (!on_all(host, has_room_for(bytes, size))) return nullptr;
  void* memory = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  const bool mapped = MPI_Win_allocate_shared(rank == 0 ? static_cast<MPI_Aint>(bytes) : 0, 1, MPI_INFO_NULL, host,
                                              &memory, &window) == MPI_SUCCESS;
  // Pages that nobody has touched still count as free, and a later window would be promised them too.
  if (mapped && rank == 0) std::memset(memory, 0, bytes);
  return std::unique_ptr<HostWindow>(on_all(host, mapped) ? new HostWindow(host, window, liveness) : nullptr);
}

HostWindow::HostWindow(MPI_Comm host, MPI_Win window, Liveness& liveness) : window_(window), liveness_(liveness) {
  MPI_Comm_rank(host, &rank_);
  MPI_Comm_size(host, &size_);
  MPI_Aint bytes = 0;
  int unit = 0;
  void* memory = nullptr;
  check(MPI_Win_shared_query(window_, 0, &bytes, &unit, &memory));
  auto room = static_cast<size_t>(bytes);
  meeting_point_ = static_cast<MeetingPoint*>(std::align(alignof(MeetingPoint), 1, memory, room));
  sums_ = reinterpret_cast<float*>(meeting_point_ + 1);
  published_ = sums_ + chunk_floats;
  if (rank_ == 0) new (meeting_point_) MeetingPoint(size_);
  check(MPI_Barrier(host));
}

HostWindow::~HostWindow() {
  if (liveness_.can_part_in_order()) MPI_Win_free(&window_);
}

void HostWindow::sum(std::span<float> mine, const SumOrder& order,
                     const std::function<void(std::span<float>)>& finish_slice) {
  const int my_parts = order.parts_of_rank[rank_];
  const size_t count = mine.size() / std::max(my_parts, 1);
  const size_t stride = chunk_floats / *std::max_element(order.parts_of_rank.begin(), order.parts_of_rank.end());
  std::vector<const float*> parts;
  for (size_t first = 0; first < count; first += stride) {
    const size_t length = std::min(stride, count - first);
    const size_t slice = base::round_up(base::ceil_div(static_cast<int64_t>(length), size_), line_floats);
    const size_t begin = std::min(rank_ * slice, length), end = std::min(begin + slice, length);
    parts.clear();
    for (int rank = 0; rank < size_; ++rank) {
      for (int part = 0; part < order.parts_of_rank[rank]; ++part) {
        float* shared = published_ + rank * chunk_floats + part * stride;
        const float* values = rank == rank_ ? &mine[part * count + first] : shared;
        if (rank == rank_) copy_around(values, shared, length, begin, end);
        parts.push_back(values + begin);
      }
    }
    meeting_point_->meet(liveness_);
    const std::span<float> my_sums(sums_ + begin, end - begin);
    add_in_order(parts, order.additions, my_sums);
    if (finish_slice && !my_sums.empty()) finish_slice(my_sums);
    meeting_point_->meet(liveness_);
    std::copy_n(sums_, length, &mine[first]);
  }
}

}  // namespace convoy::parallel::mpi
