#pragma once

#include <functional>
#include <optional>

#include "core/plan/stages.hpp"

namespace convoy::plan {

// One way to do a site: a variant with a tuning, and the usual choices for any ops that it leaves.
struct Candidate {
  backends::TuningTable::Row row;
  double seconds = 0;
  std::optional<double> error;  // if it was checked
  std::string fault;            // if it failed to build, to run or its check
};

struct TunedSite {
  std::string key, layer;
  int uses = 0;  // in one micro-batch
  backends::Work work;
  std::vector<Candidate> candidates;  // the first is what an untuned run takes
  size_t winner = 0;
  bool complete = true;  // false if time ran out before the last candidate
};

struct TuneOptions {
  double seconds = 60;
  bool check_all = false;  // every candidate, not only the winner
  std::string only;        // if set, only sites whose key holds this text
  std::function<void(const TunedSite&)> on_site;
};

struct TuneResult {
  backends::TuningTable table;  // all that is known of this device, earlier finds included
  int sites_left = 0;           // for lack of time
  bool stored = true;           // false if the cache cannot be written
};

// Takes the graph's distinct sites, largest time first, with those that an earlier search settled last. Each winner
// goes into the local cache at once.
TuneResult tune(const ir::Graph& graph, const runtime::Device& device, const PlanOptions& plan,
                const TuneOptions& options);

}  // namespace convoy::plan
