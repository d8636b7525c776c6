#pragma once

#include <string>
#include <vector>

#include "parallel/reduce/all_reduce.hpp"
#include "parallel/setup/job_context.hpp"

namespace convoy::parallel {

// A transport that has been opened for each stage of the replicas, and tried there.
struct TriedTransport {
  std::string name;
  std::string obstacle;  // why it cannot work or may not be used; then nothing below is set
  int64_t wrong = 0;     // values
  double milliseconds = 0;
  double hidden_milliseconds = 0;  // of those, behind the backward pass
  std::vector<std::unique_ptr<AllReduce>> of_stage;

  bool works() const { return obstacle.empty() && wrong == 0; }
  double exposed_milliseconds() const { return milliseconds - hidden_milliseconds; }
};

// Of the transports that there are, starting with host.
std::vector<std::string> transport_names();
// Empty for auto.
std::string transport_name(config::Transport transport);

// The rest are collective, and give the same answer on every rank.

// Opens it, and checks it on known values in the first `most_bytes` of the buckets.
TriedTransport try_transport(const std::string& name, const std::vector<Participants>& stages, size_t most_bytes);
void time_transport(TriedTransport& tried, const std::vector<Participants>& stages, size_t most_bytes, int repeats);
// Of those that work, the one that delays a step least. Throws base::RunError if none does.
TriedTransport& fastest_transport(std::vector<TriedTransport>& tried);
// Throws base::InputError if it cannot work, and base::RunError if it is wrong.
void require_working(const TriedTransport& tried);

// What a backward pass of this length hides of an allreduce in so many buckets. The last bucket follows the pass.
double hidden_milliseconds(double allreduce_milliseconds, size_t buckets, double backward_milliseconds);

// Opens the transport that parallel.transport names, or under auto the fastest that may be used, and records it in
// job.transport. The gradients in the buckets are lost.
std::vector<std::unique_ptr<AllReduce>> choose_transport(JobContext& job, const std::vector<Participants>& stages,
                                                         double backward_milliseconds);

}  // namespace convoy::parallel
