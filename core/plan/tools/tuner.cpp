#include "core/plan/tools/tuner.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>

#include "core/backends/check/trial.hpp"

namespace convoy::plan {
namespace {

using Clock = std::chrono::steady_clock;
using Recipes = std::vector<ir::Recipe>;

constexpr double seconds_between_launches = 2e-6;
constexpr double needed_gain = 0.02;  // below this, a difference is noise

struct OpenSite {
  std::string key;
  backends::OpRange span;  // the longest cover
  std::vector<Cover> covers;
  int uses = 0;
};

SelectionRules untuned_rules(const backends::Target& target, PlanOptions options) {
  options.deterministic = true;
  return rules_of(target, options);
}

class Tuner {
 public:
  Tuner(const ir::Graph& graph, const runtime::Device& device, const PlanOptions& plan, const TuneOptions& options)
      : device_(device),
        options_(options),
        graph_(rewritten(graph, target_of(device.abilities(), plan), plan)),
        sites_(graph_, target_of(device.abilities(), plan)),
        untuned_(untuned_rules(sites_.target(), plan)),
        result_{backends::local_tunings(device.abilities())} {}

  TuneResult run() {
    // A winner that covers fewer or more ops than the default changes the sites after it, so they are found anew.
    while (true) {
      const std::vector<OpenSite> open = open_sites();
      result_.sites_left = static_cast<int>(open.size());
      const OpenSite* next = most_urgent(open);
      if (next == nullptr) return result_;
      finished_.insert(next->key);
      const TunedSite tuned = search(*next);
      keep(tuned);
      if (options_.on_site) options_.on_site(tuned);
    }
  }

 private:
  // The share of the time budget that has gone.
  double spent() const { return std::chrono::duration<double>(Clock::now() - start_).count() / options_.seconds; }

  SelectionRules tuned_rules() const {
    SelectionRules rules = untuned_;
    rules.tables.insert(rules.tables.begin(), result_.table);
    return rules;
  }

  std::vector<OpenSite> open_sites() {
    std::vector<OpenSite> open;
    for (const Choice& choice : select(sites_, tuned_rules())) {
      if (choice.variant == nullptr || choice.range.prepare) continue;
      backends::OpRange reach = sites_.reach_from(false, choice.range.first);
      if (!untuned_.fuse) reach.count = 1;
      const backends::Site site = sites_.at(reach);
      OpenSite found{.span = {false, reach.first, 1}, .covers = covers_of(site, untuned_)};
      found.key = tuning_key(site, found.covers);
      if (finished_.contains(found.key) || found.key.find(options_.only) == std::string::npos) continue;
      if (found.covers.size() == 1 && choice.variant->tunings == nullptr) continue;
      for (const Cover& cover : found.covers) found.span.count = std::max(found.span.count, cover.count);
      const auto same =
          std::find_if(open.begin(), open.end(), [&](const OpenSite& other) { return other.key == found.key; });
      ++(same != open.end() ? *same : open.emplace_back(found)).uses;
    }
    return open;
  }

  // Sites are timed heaviest first, and for half the budget at most, so that a short search still tunes some.
  const OpenSite* most_urgent(const std::vector<OpenSite>& open) {
    std::multimap<double, const OpenSite*, std::greater<>> by_work;
    for (const OpenSite& site : open) {
      const backends::Work work = backends::work_of(sites_.at(site.span));
      by_work.emplace(site.uses * (work.flops + 20 * work.bytes), &site);
    }
    const OpenSite* best = nullptr;
    std::pair<bool, double> best_urgency;
    for (const auto& [work, site] : by_work) {
      if (!untuned_seconds_.contains(site->key) && spent() < 0.5) {
        untuned_seconds_[site->key] = time_untuned(*site);
      }
      const double seconds = untuned_seconds_.contains(site->key) ? untuned_seconds_.at(site->key) : 0;
      const std::pair urgency{!result_.table.rows.contains(site->key), site->uses * seconds};
      if (best != nullptr && urgency <= best_urgency) continue;
      best = site;
      best_urgency = urgency;
    }
    return spent() < 1 ? best : nullptr;
  }

  double time_untuned(const OpenSite& site) {
    try {
      const Choice choice = choose(sites_, site.span, untuned_);
      return backends::Trial(device_, sites_, choice.range, graph_.samples).seconds({&choice.recipe, 1}, 0);
    } catch (const base::RunError&) {
      return INFINITY;  // so it is searched first, and the fault is reported there
    }
  }

  // The untuned choice, the earlier find, and then every variant's first tuning, every variant's second, and so on.
  // Plain kernels are slow to time and seldom win, so they come last.
  std::vector<Choice> rivals(const OpenSite& site) {
    std::multimap<size_t, Choice> by_rank;
    by_rank.emplace(0, choose(sites_, site.span, untuned_));
    by_rank.emplace(0, choose(sites_, site.span, tuned_rules()));
    for (const Cover& cover : site.covers) {
      const backends::OpRange range{false, site.span.first, cover.count};
      size_t rank = is_plain(*cover.variant) ? SIZE_MAX : 0;
      for (const backends::Tuning& tuning : tunings_of(*cover.variant, sites_.at(range))) {
        by_rank.emplace(rank++, Choice{range, cover.variant, tuning});
      }
    }
    std::set<std::pair<std::string_view, backends::Tuning>> seen;
    std::vector<Choice> choices;
    for (const auto& [rank, choice] : by_rank) {
      if (seen.emplace(choice.variant->name, choice.tuning).second) choices.push_back(choice);
    }
    return choices;
  }

  Recipes recipes_for(const OpenSite& site, const Choice& choice) {
    Recipes recipes{choice.variant->build(sites_.at(choice.range), choice.tuning)};
    const backends::OpRange rest{false, choice.range.end(), site.span.count - choice.range.count};
    for (const Choice& later : select_range(sites_, rest, untuned_)) recipes.push_back(later.recipe);
    return recipes;
  }

  Candidate measure(backends::Trial& trial, const Choice& choice, const Recipes& recipes, double best_seconds) const {
    Candidate candidate{{std::string(choice.variant->name), choice.tuning}};
    try {
      candidate.seconds = trial.seconds(recipes, 1.5 * best_seconds);
      for (const ir::Recipe& recipe : recipes) {
        candidate.seconds += seconds_between_launches * static_cast<double>(recipe.launches.size());
      }
      if (options_.check_all) note(candidate, trial.check(recipes));
    } catch (const base::RunError& error) {
      candidate.fault = error.what();
    }
    return candidate;
  }

  static void note(Candidate& candidate, const backends::Verdict& verdict) {
    candidate.error = verdict.error;
    candidate.fault = verdict.fault;
  }

  static size_t fastest(const std::vector<Candidate>& candidates) {
    const auto cost = [&](size_t i) {
      return candidates[i].fault.empty() ? candidates[i].seconds * (i == 0 ? 1 - needed_gain : 1) : INFINITY;
    };
    size_t best = 0;
    for (size_t i = 1; i < candidates.size(); ++i) best = cost(i) < cost(best) ? i : best;
    return best;
  }

  void time_rivals(const OpenSite& site, const std::vector<Choice>& choices, TunedSite& tuned) {
    backends::Trial trial(device_, sites_, site.span, graph_.samples);
    double best_seconds = INFINITY;
    for (const Choice& choice : choices) {
      if (tuned.candidates.size() >= 2 && spent() >= 1) break;
      const Candidate& candidate =
          tuned.candidates.emplace_back(measure(trial, choice, recipes_for(site, choice), best_seconds));
      if (candidate.fault.empty()) best_seconds = std::min(best_seconds, candidate.seconds);
    }
    tuned.complete = tuned.candidates.size() == choices.size();
  }

  TunedSite search(const OpenSite& site) {
    const backends::Site whole = sites_.at(site.span);
    TunedSite tuned{site.key, whole.ops.front().layer, site.uses, backends::work_of(whole)};
    const std::vector<Choice> choices = rivals(site);
    time_rivals(site, choices, tuned);
    while (true) {
      Candidate& winner = tuned.candidates[tuned.winner = fastest(tuned.candidates)];
      if (!winner.fault.empty()) return tuned;
      note(winner, backends::check_recipes(device_, sites_, site.span, recipes_for(site, choices[tuned.winner])));
      if (winner.fault.empty()) return tuned;
    }
  }

  void keep(const TunedSite& tuned) {
    const Candidate& winner = tuned.candidates[tuned.winner];
    result_.table.rows.erase(tuned.key);
    // A search that was cut short and found nothing leaves no row, so the next one takes it up first.
    if (winner.fault.empty() && (tuned.complete || tuned.winner > 0)) result_.table.rows[tuned.key] = winner.row;
    result_.stored = backends::store_local_tunings(device_.abilities(), result_.table);
  }

  const Clock::time_point start_ = Clock::now();
  const runtime::Device& device_;
  const TuneOptions& options_;
  const ir::Graph graph_;
  const backends::Sites sites_;
  const SelectionRules untuned_;
  TuneResult result_;
  std::set<std::string> finished_;
  std::map<std::string, double> untuned_seconds_;
};

}  // namespace

TuneResult tune(const ir::Graph& graph, const runtime::Device& device, const PlanOptions& plan,
                const TuneOptions& options) {
  return Tuner(graph, device, plan, options).run();
}

}  // namespace convoy::plan
