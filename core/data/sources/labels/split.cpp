#include "core/data/sources/labels/split.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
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

// For each sample, the first that is the same file.
using FirstCopies = std::vector<int64_t>;

FirstCopies all_distinct(const Dataset& whole) {
  FirstCopies first(whole.info().samples);
  std::iota(first.begin(), first.end(), 0);
  return first;
}

FirstCopies find_first_copies(const Dataset& whole, const OpenOptions& options) {
  FirstCopies first = all_distinct(whole);
  if (!whole.info().has_originals) return first;
  const std::string bytes = options.once_per_job([&] {
    std::vector<uint64_t> files(first.size());
    WorkerPool::shared()->for_each(std::ssize(files),
                                   [&](int64_t index) { files[index] = whole.file_identity(index); });
    std::unordered_map<uint64_t, int64_t> seen;
    for (int64_t index = 0; index < std::ssize(files); ++index) {
      if (files[index] != 0) first[index] = seen.emplace(files[index], index).first->second;
    }
    return std::string(reinterpret_cast<const char*>(first.data()), first.size() * sizeof first[0]);
  });
  base::require(bytes.size() == first.size() * sizeof first[0],
                "data.train: this rank finds another number of samples than the first; all need the same data");
  std::memcpy(first.data(), bytes.data(), bytes.size());
  return first;
}

// Whether each sample validates. Only first copies are drawn, and the others follow them.
std::vector<bool> draw_validation(const Dataset& whole, const FirstCopies& first, double share, uint64_t seed) {
  base::require(share > 0 && share < 1, fmt::format("data.val_split: {} is not between 0 and 1", share));
  std::map<int, std::vector<int64_t>> by_label;
  int64_t distinct = 0;
  for (int64_t index = 0; index < std::ssize(first); ++index) {
    if (first[index] != index) continue;
    by_label[whole.info().classes > 0 ? whole.label(index) : 0].push_back(index);
    ++distinct;
  }
  std::vector<std::vector<int64_t>> classes;
  for (auto& entry : by_label) classes.push_back(std::move(entry.second));
  const auto quotas = validation_quotas(classes, share, std::llround(share * distinct));
  std::vector<bool> validates(first.size());
  for (size_t place = 0; place < classes.size(); ++place) {
    std::vector<int64_t>& members = classes[place];
    base::Random random(seed, base::RandomUse::val_split, {place});
    for (int64_t drawn = 0; drawn < quotas[place]; ++drawn) {
      std::swap(members[drawn], members[drawn + random.below(members.size() - drawn)]);
      validates[members[drawn]] = true;
    }
  }
  for (size_t index = 0; index < first.size(); ++index) validates[index] = validates[first[index]];
  return validates;
}

Splits divide(const std::shared_ptr<const Dataset>& whole, const std::vector<bool>& validates, double share) {
  std::vector<int64_t> train, val;
  for (int64_t index = 0; index < std::ssize(validates); ++index) (validates[index] ? val : train).push_back(index);
  if (val.empty()) {
    throw base::InputError(fmt::format(
        "data.val_split: {} of {} samples in {} classes leaves none for validation; raise it, or add samples", share,
        train.size(), std::max(1, whole->info().classes)));
  }
  return {select_samples(whole, std::move(train)), select_samples(whole, std::move(val))};
}

}  // namespace

Splits split_by_sample(const std::shared_ptr<const Dataset>& whole, double share, uint64_t seed) {
  return divide(whole, draw_validation(*whole, all_distinct(*whole), share, seed), share);
}

Splits split_by_file(const std::shared_ptr<const Dataset>& whole, double share, const OpenOptions& options) {
  const FirstCopies first = find_first_copies(*whole, options), distinct = all_distinct(*whole);
  const auto copy = std::ranges::mismatch(first, distinct).in2;
  if (copy == distinct.end()) return split_by_sample(whole, share, options.seed);
  const std::string finding = fmt::format("data.val_split: some samples are copies of one file, such as {} and {}",
                                          whole->sample_name(first[*copy]), whole->sample_name(*copy));
  const std::vector<bool> together = draw_validation(*whole, first, share, options.seed);
  const std::vector<bool> apart = draw_validation(*whole, distinct, share, options.seed);
  // Convoy 0.1.0 drew among all samples, and its runs keep their split.
  if (together != apart && (std::ranges::count(together, true) == 0 ||
                            (options.resumes_on && options.resumes_on(*divide(whole, apart, share).train)))) {
    options.log.warning(
        finding +
        ". They can lie on both sides of this split, so validation may look too good; for a new run, set "
        "validation files aside in data.val");
    return divide(whole, apart, share);
  }
  options.log.notice(finding + "; each file's copies stay on one side");
  return divide(whole, together, share);
}

}  // namespace convoy::data
