#include "core/data/images/staging.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/base/numbers.hpp"

namespace convoy::data {
namespace {

size_t aligned_bytes(size_t bytes) { return base::round_up(static_cast<int64_t>(bytes), 64); }

std::optional<uint32_t> claim_below(size_t end, std::atomic<size_t>& used, size_t bytes) {
  bytes = aligned_bytes(bytes);
  for (size_t start = used; start + bytes <= end;) {
    if (used.compare_exchange_weak(start, start + bytes)) return static_cast<uint32_t>(start);
  }
  return std::nullopt;
}

// Colour is interpolated from the next sample of chroma, which is up to two pixels away.
Box mcus_under(const Box& part, const ScanHeader& header) {
  const int height = 8 * header.luma_down, width = 8 * header.luma_across;
  const int top = std::max(part.top - 2, 0) / height, left = std::max(part.left - 2, 0) / width;
  return {top, left, (std::min(part.top + part.height + 2, header.height) - 1) / height + 1 - top,
          (std::min(part.left + part.width + 2, header.width) - 1) / width + 1 - left};
}

StagedJob::Planes planes_in_rows(const RowLayout& layout, int first_row, uint32_t start, uint32_t stride) {
  const bool has_pairs = layout.luma_down == 2;
  const uint32_t blue = start + layout.luma_down * layout.width;
  return {.height = layout.height - first_row * layout.luma_down,
          .width = layout.width,
          .luma_across = 2,
          .luma_down = layout.luma_down,
          .luma = start,
          .blue = blue,
          .red = blue + layout.chroma_width(),
          .luma_stride = has_pairs ? layout.width : stride,
          .pair_stride = has_pairs ? stride : 2 * stride,
          .chroma_stride = stride};
}

}  // namespace

std::shared_ptr<const Filter> FilterCache::find(int inputs, int outputs, int first_output, int count) {
  const std::array key{inputs, outputs, first_output, count};
  std::unique_lock lock(mutex_);
  if (const auto found = filters_.find(key); found != filters_.end()) return found->second;
  lock.unlock();
  const auto filter = std::make_shared<Filter>(make_filter(inputs, outputs, first_output, count));
  if (filter->taps == 0) {
    filter->taps = 1;
    filter->first.resize(count);
    std::iota(filter->first.begin(), filter->first.end(), 0);
    filter->weights.assign(count, 1 << weight_bits);
  }
  constexpr size_t most_filters = 1024, most_weights = 4096;
  lock.lock();
  if (filters_.size() < most_filters && filter->weights.size() <= most_weights) filters_.emplace(key, filter);
  return filter;
}

Staging::Staging(std::span<std::byte> block, size_t scratch_bytes, size_t rows, base::ImageShape shape,
                 FilterCache& filters)
    : block_(block),
      jobs_(reinterpret_cast<StagedJob*>(block.data()), rows),
      scratch_end_(block.size() + scratch_bytes),
      shape_(shape),
      filters_(filters) {
  clear();
}

void Staging::clear() {
  std::ranges::fill(jobs_, StagedJob{});
  block_used_ = aligned_bytes(jobs_.size_bytes());
  scratch_used_ = aligned_bytes(block_.size());
}

bool Staging::holds_any(StagedJob::Kind kind) const { return std::ranges::count(jobs_, kind, &StagedJob::kind) > 0; }

bool StagingRow::add(const JpegScan& scan, const Box& part, std::optional<int> shorter_side) {
  const ScanHeader& header = scan.header;
  std::optional<StagedJob> job = plan_resize(part, shorter_side);
  if (!job || !claim_pixels(*job, header.components)) return false;
  const Box mcus = job->mcus = mcus_under(job->part, header);
  const int mcu_height = 8 * header.luma_down, mcu_width = 8 * header.luma_across;
  const uint32_t luma_blocks = header.luma_across * header.luma_down, mcu_blocks = luma_blocks + header.components - 1;
  const size_t blocks =
      base::ceil_div(header.height, mcu_height) * base::ceil_div(header.width, mcu_width) * mcu_blocks;
  const uint32_t chroma_bytes = 64 * mcus.height * mcus.width, luma_stride = mcus.width * mcu_width;
  constexpr size_t padding = 16;  // the kernels read a few words ahead
  const auto starts = claim_scratch(blocks * 2 * sizeof(uint32_t)),
             planes = claim_scratch(size_t{chroma_bytes} * mcu_blocks);
  const auto start = starts && planes ? claim(sizeof header + scan.bytes.size() + padding) : std::nullopt;
  if (!starts || !planes || !start) return false;
  std::byte* const out = &staging_.block_[*start];
  std::memcpy(out, &header, sizeof header);
  std::memcpy(out + sizeof header, scan.bytes.data(), scan.bytes.size());
  std::memset(out + sizeof header + scan.bytes.size(), 0, padding);
  job->kind = StagedJob::Kind::jpeg;
  job->scan = *start;
  job->block_starts = *starts;
  job->part.top -= mcus.top * mcu_height;
  job->part.left -= mcus.left * mcu_width;
  job->planes = {.height = header.height - mcus.top * mcu_height,
                 .width = header.width - mcus.left * mcu_width,
                 .luma_across = header.components == 1 ? 0 : header.luma_across,
                 .luma_down = header.luma_down,
                 .luma = *planes,
                 .blue = *planes + chroma_bytes * luma_blocks,
                 .red = *planes + chroma_bytes * (luma_blocks + 1),
                 .luma_stride = luma_stride,
                 .pair_stride = 2 * luma_stride,
                 .chroma_stride = 8U * mcus.width};
  job_ = *job;
  return true;
}

bool StagingRow::add(const Rows& rows, const Box& part, std::optional<int> shorter_side) {
  const RowLayout& layout = rows.layout;
  std::optional<StagedJob> job = layout.value_bytes == 1 ? plan_resize(part, shorter_side) : std::nullopt;
  if (!job || (layout.has_planes() && !claim_pixels(*job, layout.channels))) return false;
  const RowLayout::Range range = layout.rows_under(job->part);
  const size_t bytes = rows.stride * range.count;
  const std::optional<uint32_t> start = claim(bytes);
  if (!start || !rows.read(range, staging_.block_.subspan(*start, bytes))) return false;
  if (layout.has_planes()) {
    job->kind = StagedJob::Kind::planes;
    job->planes = planes_in_rows(layout, range.first, *start, rows.stride);
    job->part.top -= range.first * layout.luma_down;
  } else {
    job->kind = StagedJob::Kind::pixels;
    job->pixels = *start + job->part.left * layout.channels;
    job->stride = rows.stride;
    job->channels = layout.channels;
  }
  job_ = *job;
  return true;
}

bool StagingRow::add(const ImageRows& rows, const Box& part, std::optional<int> shorter_side) {
  const size_t stride = rows.layout.row_bytes();
  const auto copy = [&](RowLayout::Range range, std::span<std::byte> to) {
    for (int y = 0; y < range.count; ++y) std::memcpy(&to[y * stride], rows.row(range.first + y), stride);
    return true;
  };
  return add(Rows{rows.layout, stride, copy}, part, shorter_side);
}

std::optional<StagedJob> StagingRow::plan_resize(const Box& part, std::optional<int> shorter_side) {
  const base::ImageShape shape = staging_.shape_;
  const Box place = fitted_place(part.height, part.width, shape, shorter_side);
  if (place.height < shape.height || place.width < shape.width) return std::nullopt;  // it needs a black border
  const auto down = staging_.filters_.find(part.height, place.height, place.top, shape.height);
  const auto across = staging_.filters_.find(part.width, place.width, place.left, shape.width);
  const auto down_pass = add_filter(*down), across_pass = add_filter(*across);
  if (!down_pass || !across_pass) return std::nullopt;
  return StagedJob{.down = *down_pass,
                   .across = *across_pass,
                   .down_first = resizes_down_first(part.height - place.height, part.width - place.width),
                   .part = {part.top + down->begin, part.left + across->begin, down->count, across->count}};
}

std::optional<StagedJob::Pass> StagingRow::add_filter(const Filter& filter) {
  const auto first = std::as_bytes(std::span(filter.first)), weights = std::as_bytes(std::span(filter.weights));
  const std::optional<uint32_t> start = claim(first.size() + weights.size());
  if (!start) return std::nullopt;
  std::ranges::copy(weights, std::ranges::copy(first, &staging_.block_[*start]).out);
  return StagedJob::Pass{*start, static_cast<uint32_t>(filter.taps)};
}

bool StagingRow::claim_pixels(StagedJob& job, int channels) {
  job.channels = std::min(channels, staging_.shape_.channels);
  job.stride = job.part.width * job.channels;
  const std::optional<uint32_t> pixels = claim_scratch(size_t{job.stride} * job.part.height);
  job.pixels = pixels.value_or(0);
  return pixels.has_value();
}

std::optional<uint32_t> StagingRow::claim_scratch(size_t bytes) {
  return claim_below(staging_.scratch_end_, staging_.scratch_used_, bytes);
}

std::optional<uint32_t> StagingRow::claim(size_t bytes) {
  return claim_below(staging_.block_.size(), staging_.block_used_, bytes);
}

}  // namespace convoy::data
