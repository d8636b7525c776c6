#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>

#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/data/sources/labels/labels.hpp"
#include "core/data/worker_pool.hpp"

namespace convoy::data {
namespace {

// Each class's share, rounded so that they add up to the whole set's. A class always keeps a sample for training.
std::vector<int64_t> validation_quotas(const std::vector<std::vector<int64_t>>& classes, double share, int64_t total) {
  std::vector<int64_t> quotas;
  for (const auto& members : classes) {
    quotas.push_back(std::min(static_cast<int64_t>(share * std::ssize(members)), std::ssize(members) - 1));
  }
  const auto shortfall = [&](size_t place) { return share * std::ssize(classes[place]) - quotas[place]; };
  std::vector<size_t> neediest(classes.size());
  std::iota(neediest.begin(), neediest.end(), 0);
  std::stable_sort(neediest.begin(), neediest.end(), [&](size_t a, size_t b) { return shortfall(a) > shortfall(b); });
  int64_t missing = total - std::accumulate(quotas.begin(), quotas.end(), int64_t{0});
  for (const size_t place : neediest) {
    if (missing <= 0 || quotas[place] + 1 == std::ssize(classes[place])) continue;
    ++quotas[place];
    --missing;
  }
  return quotas;
}

std::vector<std::vector<int64_t>> members_by_class(const Dataset& dataset) {
  std::map<int, std::vector<int64_t>> members;
  for (int64_t index = 0; index < dataset.info().samples; ++index) {
    members[dataset.info().classes > 0 ? dataset.label(index) : 0].push_back(index);
  }
  std::vector<std::vector<int64_t>> classes;
  for (auto& entry : members) classes.push_back(std::move(entry.second));
  return classes;
}

// People oversample with links, or by repeating rows. The model is then validated on what it was trained on.
void warn_of_shared_files(const Dataset& whole, const std::vector<int64_t>& train, const std::vector<int64_t>& val,
                          const base::Log& log) {
  if (!log.sink || !whole.info().has_originals) return;
  std::vector<uint64_t> files(whole.info().samples);
  WorkerPool::shared()->for_each(std::ssize(files), [&](int64_t index) { files[index] = whole.file_identity(index); });
  std::unordered_map<uint64_t, int64_t> trained_on;
  for (const int64_t index : train) trained_on.emplace(files[index], index);
  const auto is_shared = [&](int64_t index) { return files[index] != 0 && trained_on.contains(files[index]); };
  const auto first = std::ranges::find_if(val, is_shared);
  if (first == val.end()) return;
  log.warning(fmt::format(
      "data.val_split: {} of {} validation samples are copies of training samples, so validation will look too good: "
      "{} and {} are the same file. Set validation files aside in data.val before linking or repeating the others",
      std::ranges::count_if(val, is_shared), val.size(), whole.sample_name(*first),
      whole.sample_name(trained_on.at(files[*first]))));
}

}  // namespace

Splits split_off_validation(const std::shared_ptr<const Dataset>& whole, double share, uint64_t seed,
                            const base::Log& log) {
  if (!(share > 0 && share < 1)) {
    throw base::InputError(fmt::format("data.val_split: {} is not between 0 and 1", share));
  }
  const int64_t samples = whole->info().samples;
  auto classes = members_by_class(*whole);
  const auto quotas = validation_quotas(classes, share, std::llround(share * samples));
  std::vector<int64_t> train, val;
  for (size_t place = 0; place < classes.size(); ++place) {
    std::vector<int64_t>& members = classes[place];
    base::Random random(seed, base::RandomUse::val_split, {place});
    for (int64_t drawn = 0; drawn < quotas[place]; ++drawn) {
      std::swap(members[drawn], members[drawn + random.below(members.size() - drawn)]);
    }
    val.insert(val.end(), members.begin(), members.begin() + quotas[place]);
    train.insert(train.end(), members.begin() + quotas[place], members.end());
  }
  if (val.empty()) {
    throw base::InputError(fmt::format(
        "data.val_split: {} of {} samples in {} classes leaves none for validation; raise it, or add samples", share,
        samples, classes.size()));
  }
  std::sort(train.begin(), train.end());
  std::sort(val.begin(), val.end());
  warn_of_shared_files(*whole, train, val, log);
  return {select_samples(whole, std::move(train)), select_samples(whole, std::move(val))};
}

}  // namespace convoy::data
