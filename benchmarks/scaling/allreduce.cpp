// Times a sum of gradients from every rank's device to every rank's device: by the Reducer that training uses, and by
// plain MPI_Allreduce through pinned buffers. Prints a line of JSON for each size.

#include <fmt/core.h>
#include <mpi.h>

#include <charconv>

#include "parallel/comm/bytes.hpp"
#include "parallel/comm/clock.hpp"
#include "parallel/comm/session.hpp"
#include "parallel/reduce/reducer.hpp"
#include "parallel/step/assignment.hpp"

namespace {

using namespace convoy;

constexpr int layer_width = 512;  // a square dense layer of this width has 1 MiB of gradients
constexpr int repeats = 11;

layers::Network network_of_size(int mebibytes) {
  const config::LayerSpec layer{.type = "dense", .options = {{"units", int64_t{layer_width}}, {"bias", false}}};
  return layers::make_network({.layers = std::vector(mebibytes, layer)}, {layer_width, 1, 1}, layer_width);
}

// The best case for the library call: copies overlap the sums, and each call has the size that Open MPI is fastest at.
class PlainSum {
 public:
  explicit PlainSum(const parallel::Stage& stage)
      : outgoing_(stage.device.make_queue()), incoming_(stage.device.make_queue()) {
    constexpr size_t piece_bytes = 4 << 20;
    for (const auto& bucket : stage.parameters.buckets) {
      for (size_t offset = 0; offset < bucket.gradient.size(); offset += piece_bytes) {
        const size_t bytes = std::min(piece_bytes, bucket.gradient.size() - offset);
        pieces_.push_back({bucket.gradient, offset, stage.device.allocate_pinned(bytes)});
      }
    }
  }

  // Without the sums, it is what any way through the host must cost.
  void run(bool sums) {
    for (Piece& piece : pieces_) outgoing_.read(piece.gradient, piece.offset, piece.host.bytes(), &piece.downloaded);
    outgoing_.flush();
    for (const Piece& piece : pieces_) {
      piece.downloaded.wait();
      const std::span<float> values = parallel::as_floats(piece.host.bytes());
      if (sums)
        MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      incoming_.write(piece.gradient, piece.offset, piece.host.bytes());
      incoming_.flush();
    }
    incoming_.finish();
  }

 private:
  struct Piece {
    runtime::Buffer gradient;
    size_t offset = 0;
    runtime::PinnedMemory host;
    runtime::Event downloaded;
  };

  runtime::Queue outgoing_, incoming_;
  std::vector<Piece> pieces_;
};

void require_right_sum(const parallel::Communicator& world, const parallel::Stage& stage,
                       const std::function<void()>& sum) {
  const auto multiples = [](const runtime::Buffer& buffer, int factor) {
    std::vector<float> values(buffer.size() / sizeof(float));
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 251 * factor);
    return values;
  };
  for (const auto& bucket : stage.parameters.buckets) {
    const std::vector<float> mine = multiples(bucket.gradient, world.rank() + 1);
    stage.queue.write_and_wait(bucket.gradient, 0, std::as_bytes(std::span(mine)));
  }
  sum();
  for (const auto& bucket : stage.parameters.buckets) {
    const std::vector<float> expected = multiples(bucket.gradient, world.size() * (world.size() + 1) / 2);
    std::vector<float> found(expected.size());
    stage.queue.read_and_wait(bucket.gradient, 0, std::as_writable_bytes(std::span(found)));
    if (found != expected) throw base::RunError("a sum is wrong");
    stage.queue.fill(bucket.gradient, 0);
  }
  stage.queue.finish();
}

double ms_on_slowest_rank(const std::function<void()>& sum) {
  MPI_Barrier(MPI_COMM_WORLD);
  const parallel::Stopwatch watch;
  sum();
  double ms = 1000 * watch.seconds();
  MPI_Allreduce(MPI_IN_PLACE, &ms, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return ms;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void compare(const std::shared_ptr<parallel::Communicator>& world, config::DeviceChoice devices, int mebibytes) {
  config::Experiment experiment;
  experiment.parallel.devices = devices;
  parallel::JobContext job(experiment, network_of_size(mebibytes), world, {});
  if (job.topology.replicas() != world->size()) throw base::InputError("start at least one rank for each device");
  const parallel::Replicas replicas(job, config::Precision::fp32, layers::initial_weights(job.network, 0));
  const parallel::Stage& stage = replicas.all.front().front();

  parallel::Reducer reducer(job, replicas);
  reducer.begin(parallel::assign_micro_batches(world->size(), std::vector<double>(world->size(), 1)));
  const auto staged = [&] {
    for (int bucket = 0; bucket < reducer.buckets(0); ++bucket) reducer.hand_over(0, bucket);
    reducer.finish([] { return parallel::ControlFlags{}; });
    stage.queue.mark().wait();
  };
  PlainSum plain_sum(stage);
  const auto plain = [&] { plain_sum.run(true); };

  require_right_sum(*world, stage, staged);
  require_right_sum(*world, stage, plain);
  std::vector<double> staged_ms, plain_ms, copies_ms;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    staged_ms.push_back(ms_on_slowest_rank(staged));
    plain_ms.push_back(ms_on_slowest_rank(plain));
    copies_ms.push_back(ms_on_slowest_rank([&] { plain_sum.run(false); }));
  }
  if (world->rank() != 0) return;
  fmt::print("{{\"ranks\": {}, \"mib\": {}, \"convoy_ms\": {:.3f}, \"plain_ms\": {:.3f}, \"copies_ms\": {:.3f}}}\n",
             world->size(), mebibytes, median(staged_ms), median(plain_ms), median(copies_ms));
}

void run(const std::shared_ptr<parallel::Communicator>& world, const std::vector<std::string_view>& arguments) {
  const char* const usage = "usage: mpirun -np RANKS allreduce_benchmark gpu|cpu MIB...    (RANKS at least 2)";
  if (world->size() < 2 || arguments.size() < 2 || (arguments[0] != "gpu" && arguments[0] != "cpu")) {
    throw base::InputError(usage);
  }
  for (const std::string_view size : std::span(arguments).subspan(1)) {
    int mebibytes = 0;
    const char* const end = size.data() + size.size();
    if (std::from_chars(size.data(), end, mebibytes).ptr != end || mebibytes < 1) throw base::InputError(usage);
    compare(world, arguments[0] == "gpu" ? config::DeviceChoice::gpu : config::DeviceChoice::cpu, mebibytes);
  }
}

}  // namespace

int main(int count, char** arguments) {
  parallel::Session session([](const std::string& message) { fmt::print(stderr, "{}\n", message); }, {});
  try {
    run(session.world(), {arguments + 1, arguments + count});
    session.finish();
  } catch (const std::exception& error) {
    session.fail(error.what(), 1);
    return 1;
  }
}
