#include "parallel/train/loader_advice.hpp"

#include <gmock/gmock.h>

namespace convoy::parallel {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Optional;

const data::DatasetInfo photos{.has_originals = true, .stages_whole_images = true};

TEST(LoaderAdvice, ComesOnceWhenWaitingMatters) {
  LoaderAdvice advice({.format = config::DataFormat::folder}, photos);
  EXPECT_FALSE(advice.after({.epoch = 1, .data_seconds = 5, .compute_seconds = 95}));
  EXPECT_FALSE(advice.after({.epoch = 2, .data_seconds = 0.01, .compute_seconds = 0.01}));
  EXPECT_THAT(advice.after({.epoch = 3, .data_seconds = 4, .compute_seconds = 5, .communication_seconds = 1}),
              Optional(AllOf(HasSubstr("40% of epoch 3"), HasSubstr("more cores"), HasSubstr("set data.cache"))));
  EXPECT_FALSE(advice.after({.epoch = 4, .data_seconds = 9, .compute_seconds = 1}));
}

TEST(LoaderAdvice, PassesOverTheEpochThatFillsACache) {
  LoaderAdvice advice({.cache = "cache"}, photos);
  EXPECT_FALSE(advice.after({.epoch = 1, .data_seconds = 9, .compute_seconds = 1}));
  EXPECT_THAT(advice.after({.epoch = 2, .data_seconds = 9, .compute_seconds = 1}),
              Optional(HasSubstr("move data.cache")));
}

}  // namespace
}  // namespace convoy::parallel
