#pragma once

// Images that the host leaves for a device to decode and resize. They go to it as one block of bytes: a job for each
// row of the micro-batch, and then whatever the jobs point to. On the device, scratch follows that block.

#include <atomic>
#include <map>
#include <mutex>

#include "core/data/images/filter.hpp"
#include "core/data/images/jpeg_scan.hpp"
#include "core/data/images/row_layout.hpp"

namespace convoy::data {

// kernels/data/jobs.cl mirrors this and explains it.
struct StagedJob {
  enum class Kind : uint32_t { none, pixels, planes, jpeg };
  struct Pass {
    uint32_t filter, taps;
  };
  struct Planes {
    int32_t height, width, luma_across, luma_down;
    uint32_t luma, blue, red, luma_stride, pair_stride, chroma_stride;
  };

  Kind kind;
  uint32_t pixels, stride, channels;
  Pass down, across;
  uint32_t down_first;
  Planes planes;
  Box part;
  uint32_t scan, block_starts;
  Box mcus;
};

// A filter takes longer to make than its image takes to copy, and crops have few sizes. Safe to use from several
// threads.
class FilterCache {
 public:
  // As make_filter, but with one tap where the size stays.
  std::shared_ptr<const Filter> find(int inputs, int outputs, int first_output, int count);

 private:
  std::mutex mutex_;
  std::map<std::array<int, 4>, std::shared_ptr<const Filter>> filters_;
};

// One micro-batch's block. Its rows may be filled by several threads at once.
class Staging {
 public:
  // `block` has room for the jobs at least. Together with the scratch it must be below 4 GiB.
  Staging(std::span<std::byte> block, size_t scratch_bytes, size_t rows, base::ImageShape shape, FilterCache& filters);

  void clear();
  bool holds(size_t row) const { return jobs_[row].kind != StagedJob::Kind::none; }
  bool holds_any(StagedJob::Kind kind) const;
  std::span<const std::byte> used() const { return block_.first(block_used_); }

 private:
  friend class StagingRow;

  std::span<std::byte> block_;
  std::span<StagedJob> jobs_;
  size_t scratch_end_;
  base::ImageShape shape_;
  FilterCache& filters_;
  std::atomic<size_t> block_used_, scratch_used_;
};

// Each call stages `part` of an image, to be fitted as by fitted(). If it returns false, the host must do the work.
class StagingRow {
 public:
  struct Rows {
    RowLayout layout;
    size_t stride = 0;
    std::function<bool(RowLayout::Range range, std::span<std::byte> to)> read;
  };

  StagingRow(Staging& staging, size_t row) : staging_(staging), job_(staging.jobs_[row]) {}

  bool add(const JpegScan& scan, const Box& part, std::optional<int> shorter_side);
  bool add(const Rows& rows, const Box& part, std::optional<int> shorter_side);
  bool add(const ImageRows& rows, const Box& part, std::optional<int> shorter_side);

 private:
  // A job with its filters, and with `part` cut down to the pixels that they read.
  std::optional<StagedJob> plan_resize(const Box& part, std::optional<int> shorter_side);
  std::optional<StagedJob::Pass> add_filter(const Filter& filter);
  // Gives a job that starts from planes the scratch for its pixels.
  bool claim_pixels(StagedJob& job, int channels);
  std::optional<uint32_t> claim(size_t bytes);
  std::optional<uint32_t> claim_scratch(size_t bytes);

  Staging& staging_;
  StagedJob& job_;
};

}  // namespace convoy::data
