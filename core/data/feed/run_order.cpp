#include "core/data/feed/run_order.hpp"

#include <algorithm>

#include "core/base/numbers.hpp"
#include "core/base/random.hpp"

namespace convoy::data {
namespace {

enum Use : uint64_t { run_borders, stream_turns, stream_starts };

int64_t draw_below(int64_t limit, uint64_t key, Use use, int64_t number) {
  return static_cast<int64_t>(base::extend_key(base::extend_key(key, use), number) % limit);
}

}  // namespace

RunOrder::RunOrder(int64_t samples, int64_t batch_size, uint64_t seed, int epoch)
    : samples_(samples),
      batch_size_(batch_size),
      streams_each_(base::ceil_div(least_streams, batch_size)),
      streams_(streams_each_ * batch_size),
      rounds_(samples / streams_),
      whole_runs_(samples / run_samples),
      run_order_(std::max<int64_t>(whole_runs_, 1), true, seed, epoch),
      key_(base::Random(seed, base::RandomUse::shuffle, {static_cast<uint64_t>(epoch), run_samples}).key()) {}

// The list is the shuffled runs, end to end. Their borders move from epoch to epoch.
int64_t RunOrder::sample_in_list(int64_t place) const {
  const int64_t run = place / run_samples;
  const int64_t shuffled = run < whole_runs_ ? run_order_.sample_at(run) * run_samples + place % run_samples : place;
  return (shuffled + draw_below(samples_, key_, run_borders, 0)) % samples_;
}

RunOrder::Place RunOrder::at(int64_t position) const {
  const int64_t round = position / streams_;
  if (round >= rounds_) {
    // Too few are left for a round. In the list's order they would fill the last batches with a few runs.
    const int64_t dealt = rounds_ * streams_;
    return {sample_in_list(dealt + EpochOrder(samples_ - dealt, true, key_, 0).sample_at(position - dealt))};
  }
  // Each place takes its streams in a new order every round, so that the same runs do not keep meeting.
  const int64_t column = position % batch_size_, turn = position % streams_ / batch_size_;
  const int64_t first_turn = draw_below(streams_each_, key_, stream_turns, round * batch_size_ + column);
  const int64_t stream = column * streams_each_ + (first_turn + turn) % streams_each_;
  // A stream has `rounds_` of the list. It starts anywhere in them, so that the streams do not all need a run at once.
  const int64_t step = (draw_below(rounds_, key_, stream_starts, stream) + round) % rounds_;
  const int64_t place = stream * rounds_ + step, sample = sample_in_list(place);
  if (round > 0 && step > 0 && place % run_samples > 0 && sample > 0) return {sample};
  const int64_t run = std::min({run_samples - place % run_samples, rounds_ - step, rounds_ - round, samples_ - sample});
  return {sample, static_cast<int>(run)};
}

}  // namespace convoy::data
