#include "parallel/train/loader_advice.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/runtime/core_share.hpp"

namespace convoy::parallel {
namespace {

std::string cure_for(const config::DataSpec& spec, const data::DatasetInfo& info) {
  const std::string cores =
      fmt::format("give each rank more cores (this one has {})", runtime::HostCores::of_this_process().own);
  if (!info.has_originals) return cores + ", or move the data to a faster disk";
  if (!spec.cache.empty()) return cores + ", or move data.cache to a faster disk, with room for all the images";
  return cores + ", or set data.cache to a folder on a fast local disk" +
         (spec.format == config::DataFormat::tar
              ? ""
              : "; on a network file system, tar shards are read faster than single files");
}

}  // namespace

// The first epoch is slow where it fills a cache, on disk or in memory, and that needs no cure.
LoaderAdvice::LoaderAdvice(const config::DataSpec& spec, const data::DatasetInfo& info)
    : cure_(cure_for(spec, info)),
      skips_next_epoch_(!spec.cache.empty() || (info.has_originals && !info.stages_whole_images)) {}

std::optional<std::string> LoaderAdvice::after(const EpochReport& report) {
  constexpr double least_share = 0.15, least_seconds = 1;
  const double share =
      report.data_seconds / (report.data_seconds + report.compute_seconds + report.communication_seconds);
  if (std::exchange(skips_next_epoch_, false) || !(share >= least_share)) return std::nullopt;
  lost_seconds_ += report.data_seconds;
  if (lost_seconds_ < least_seconds || std::exchange(given_, true)) return std::nullopt;
  return fmt::format("loading the data limits the speed: the devices waited for it in {:.0f}% of epoch {}; {}",
                     100 * share, report.epoch, cure_);
}

}  // namespace convoy::parallel
