#include "parallel/reduce/survey.hpp"

#include <algorithm>

#include "parallel/comm/bytes.hpp"
#include "parallel/reduce/transport_choice.hpp"
#include "parallel/reduce/trial.hpp"

namespace convoy::parallel {
namespace {

constexpr int survey_repeats = 11;

// The best case for MPI's own call: copies overlap the sums, and each call has the size that Open MPI is fastest at.
class PlainAllReduce {
 public:
  PlainAllReduce(Communicator& ranks, const Endpoint& endpoint) : ranks_(ranks), endpoint_(endpoint) {
    constexpr size_t piece_bytes = 4 << 20;
    for (const runtime::Buffer& bucket : endpoint.buckets) {
      for (size_t offset = 0; offset < bucket.size(); offset += piece_bytes) {
        const size_t bytes = std::min(piece_bytes, bucket.size() - offset);
        pieces_.push_back({bucket.slice(offset, bytes), endpoint.assigned.device.allocate_pinned(bytes)});
      }
    }
  }

  void run(bool adds) {
    for (Piece& piece : pieces_) endpoint_.outgoing.read(piece.buffer, 0, piece.host.bytes(), &piece.downloaded);
    endpoint_.outgoing.flush();
    for (const Piece& piece : pieces_) {
      piece.downloaded.wait();
      if (adds) ranks_.plain_all_reduce(as_floats(piece.host.bytes()));
      endpoint_.incoming.write(piece.buffer, 0, piece.host.bytes());
      endpoint_.incoming.flush();
    }
    endpoint_.incoming.finish();
  }

 private:
  struct Piece {
    runtime::Buffer buffer;
    runtime::PinnedMemory host;
    runtime::Event downloaded;
  };

  Communicator& ranks_;
  const Endpoint& endpoint_;
  std::vector<Piece> pieces_;
};

Endpoint endpoint_with_buckets(const AssignedDevice& assigned, size_t bytes, size_t bucket_bytes) {
  Endpoint endpoint{assigned, assigned.device.make_queue(), assigned.device.make_queue()};
  for (size_t at = 0; at < bytes; at += bucket_bytes) {
    endpoint.buckets.push_back(assigned.device.allocate(std::min(bucket_bytes, bytes - at)));
    endpoint.incoming.fill(endpoint.buckets.back(), 0);
  }
  endpoint.incoming.finish();
  return endpoint;
}

}  // namespace

TransportSurvey survey_transports(const config::ParallelSpec& spec, Communicator& ranks, size_t bytes,
                                  const base::Log& log) {
  ranks.set_timeout(spec.timeout);
  const Topology topology = place_replicas(spec, ranks, log);
  Timeline timeline;
  std::vector<Participants> stages{{ranks, topology, timeline}};
  const double wanted_bytes = std::min(spec.bucket_mb * (1 << 20), static_cast<double>(topology.max_allocation));
  const size_t bucket_bytes = std::max<size_t>(static_cast<size_t>(wanted_bytes) / 1024, 1) * 1024;
  on_every_rank(ranks, [&] {
    for (const std::vector<AssignedDevice>& replica : topology.devices) {
      stages.front().endpoints.push_back(endpoint_with_buckets(replica.front(), bytes, bucket_bytes));
    }
  });

  TransportSurvey survey{topology.places, topology.hosts()};
  const std::string named = transport_name(spec.transport);
  if (!named.empty()) require_working(try_transport(named, stages, 0));
  std::vector<TriedTransport> tried;
  for (const std::string& name : transport_names()) {
    TriedTransport& each = tried.emplace_back(try_transport(name, stages, bytes));
    if (each.obstacle.empty()) time_transport(each, stages, bytes, survey_repeats);
    survey.transports.push_back({name, each.obstacle, each.milliseconds, each.wrong});
    each.of_stage.clear();
  }
  if (std::ranges::any_of(tried, &TriedTransport::works))
    survey.chosen = named.empty() ? fastest_transport(tried).name : named;

  PlainAllReduce plain(ranks, stages.front().endpoints.front());
  survey.plain_milliseconds = median_milliseconds(ranks, survey_repeats, [&] { plain.run(true); });
  survey.copy_milliseconds = median_milliseconds(ranks, survey_repeats, [&] { plain.run(false); });
  return survey;
}

}  // namespace convoy::parallel
