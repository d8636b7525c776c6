#pragma once

#include "core/data/dataset.hpp"
#include "parallel/train/reports.hpp"

namespace convoy::parallel {

// Says once in a job that the loader limits its speed, and what would help.
class LoaderAdvice {
 public:
  LoaderAdvice(const config::DataSpec& spec, const data::DatasetInfo& info);

  std::optional<std::string> after(const EpochReport& report);

 private:
  std::string cure_;
  bool skips_next_epoch_, given_ = false;
  double lost_seconds_ = 0;
};

}  // namespace convoy::parallel
