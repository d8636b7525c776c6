#include <gmock/gmock.h>

#include "core/backends/check/trial.hpp"
#include "core/plan/race.hpp"
#include "core/plan/tools/harness.hpp"
#include "core/plan/tools/self_test.hpp"
#include "core/plan/tools/tuner.hpp"
#include "core/plan/vetting.hpp"
#include "tests/plan/support.hpp"
#include "tests/support/device.hpp"
#include "tests/support/folders.hpp"

namespace convoy::plan {
namespace {

using samples::Flaw;
using samples::planted_tuning;
using samples::planted_variant;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::test_device;

class Checking : public ::testing::Test {
 protected:
  PlanOptions options_with(const backends::Variant& variant) {
    return {.plain_only = true, .first_variants = {&variant, 1}, .log = log};
  }
  std::string choices_with(const backends::Variant& variant) {
    return Executable::compile(samples::add_relu_graph(), test_device(), {}, options_with(variant)).choices();
  }

  const testing::ScratchFolder cache;
  const testing::ScopedVariable variable{"CONVOY_CACHE_DIR", cache.path()};
  std::vector<std::string> notices;
  const base::Log log{[this](base::Severity, std::string_view message) { notices.emplace_back(message); }};
};

TEST_F(Checking, FindsEachKindOfFlaw) {
  const ir::Graph graph = samples::add_relu_graph();
  const backends::Sites sites(graph, {test_device().abilities()});
  const auto fault = [&](Flaw flaw) {
    const ir::Recipe recipe = samples::planted_recipe(sites.at({false, 0, 2}), planted_tuning(flaw));
    return backends::check_recipes(test_device(), sites, {false, 0, 2}, {&recipe, 1}).fault;
  };
  EXPECT_EQ(fault(Flaw::none), "");
  EXPECT_THAT(fault(Flaw::one_element), HasSubstr("relu 3x7x5x5 is off by 0.00"));
  EXPECT_THAT(fault(Flaw::unwritten_element), HasSubstr("never written"));
  EXPECT_THAT(fault(Flaw::overrun), HasSubstr("past its end"));
  EXPECT_THAT(fault(Flaw::reads_padding), HasSubstr("with 2 live samples"));
  EXPECT_THAT(fault(Flaw::reads_scratch), HasSubstr("not finite"));
  EXPECT_THAT(fault(Flaw::no_build), HasSubstr("does not build"));
  const ir::Recipe nothing;
  EXPECT_THAT(backends::check_recipes(test_device(), sites, {false, 0, 2}, {&nothing, 1}).fault,
              HasSubstr("never stored"));
}

TEST_F(Checking, FallsBackFromAWrongVariantWithANotice) {
  const ir::Graph graph = samples::add_relu_graph();
  const ir::Add& add = *graph.ops[0].as<ir::Add>();
  const HostValues results =
      run_graph(test_device(), graph, {{add.a, std::vector(525, 1.0)}, {add.b, std::vector(525, 2.0)}}, {.live = 3},
                options_with(planted_variant<Flaw::one_element>));
  EXPECT_THAT(results.at(graph.ops[1].as<ir::Activate>()->y), Each(3));
  EXPECT_THAT(notices, ElementsAre(AllOf(HasSubstr("planted is left out"), HasSubstr("is off by"))));
}

TEST_F(Checking, FallsBackFromAVariantThatDoesNotBuild) {
  EXPECT_THAT(choices_with(planted_variant<Flaw::no_build>), HasSubstr("plain_add"));
  EXPECT_THAT(notices, ElementsAre(HasSubstr("planted.cl does not build")));
}

TEST_F(Checking, SaysWhenATensorIsTooLargeForTheFastKernels) {
  const ir::ConvShape shape = backends::cases::conv_shape({1024, 224, 224, 64}, 64, backends::cases::square(3, 1, 1));
  const ir::Graph graph = backends::cases::Chain(base::DType::f32, shape.input).convolve(shape, false).graph();
  const PlanOptions options{.log = log};
  select_vetted({graph, {test_device().abilities(), config::ConvAlgorithm::direct}}, test_device(), options);
  EXPECT_THAT(notices, ElementsAre());
  select_vetted({graph, {test_device().abilities()}}, test_device(), options);
  EXPECT_THAT(notices, ElementsAre(AllOf(HasSubstr("3288334336 values"), HasSubstr("train.micro_batch"))));
}

TEST_F(Checking, CutsALargeSiteDownToAFewSamples) {
  Executable::compile(samples::add_relu_graph({40, 7, 5, 5}), testing::limited_test_device("max_allocation=65536"), {},
                      options_with(planted_variant<Flaw::unwritten_element>));
  EXPECT_THAT(notices, ElementsAre(HasSubstr("relu 3x7x5x5")));
}

// The flaw is an argument, so these two have one name and one text, and share a verdict.
TEST_F(Checking, RemembersAPassOnDisk) {
  EXPECT_THAT(choices_with(planted_variant<Flaw::none>), HasSubstr("planted"));
  EXPECT_THAT(choices_with(planted_variant<Flaw::one_element>), HasSubstr("planted"));
  std::filesystem::remove_all(cache / "checks");
  EXPECT_THAT(choices_with(planted_variant<Flaw::one_element>), HasSubstr("plain_add"));
}

TEST_F(Checking, SelfTestNamesAWrongKernelAndItsCase) {
  std::vector<SelfTestRow> rows;
  self_test(test_device(),
            {.only = "planted f32 add + relu", .first_variants = {&planted_variant<Flaw::one_element>, 1}},
            [&](const SelfTestRow& row) { rows.push_back(row); });
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].variant, "planted");
  EXPECT_THAT(rows[0].faults, ElementsAre(HasSubstr("'add + relu' with flaw=1")));
}

// The default does its work 3000 times over, so any other candidate is far faster.
backends::Variant wasteful_variant() {
  backends::Variant variant = planted_variant<Flaw::none>;
  variant.tunings = [](const backends::Site&) {
    return std::vector{planted_tuning(Flaw::none, 3000), planted_tuning(Flaw::one_element),
                       planted_tuning(Flaw::no_build), planted_tuning(Flaw::none, 30)};
  };
  return variant;
}

TEST_F(Checking, TunerKeepsOnlyAWinnerThatIsRight) {
  const backends::Variant variant = wasteful_variant();
  std::vector<TunedSite> sites;
  const TuneResult result =
      tune(samples::add_relu_graph(), test_device(), options_with(variant),
           {.seconds = 600, .check_all = true, .on_site = [&](const TunedSite& site) { sites.push_back(site); }});
  ASSERT_EQ(sites.size(), 1U);
  ASSERT_EQ(sites[0].candidates.size(), 5U);
  for (const Candidate& candidate : sites[0].candidates) {
    EXPECT_EQ(candidate.fault.empty(), candidate.row.variant != "planted" || candidate.row.tuning.at("flaw") == 0);
  }
  const Candidate& winner = sites[0].candidates[sites[0].winner];
  EXPECT_EQ(winner.fault, "");
  EXPECT_EQ(result.table.rows.at(sites[0].key), winner.row);
  EXPECT_THAT(choices_with(variant),
              HasSubstr(winner.row.tuning.empty() ? "plain_add" : backends::describe(winner.row.tuning)));
}

// Results are cached, so the test can then say who won.
TEST_F(Checking, ARacerRunsOnlyWhereItHasWon) {
  backends::Variant variant = wasteful_variant();
  variant.must_win_race = true;
  EXPECT_THAT(choices_with(variant), HasSubstr("plain_add"));
  EXPECT_THAT(notices, ElementsAre(AllOf(HasSubstr("planted is left out"), HasSubstr("standard one is faster"))));

  const ir::Graph graph = samples::add_relu_graph();
  const backends::Sites sites(graph, {test_device().abilities()});
  record_race(sites, select(sites, {{&variant}}).front(), true);
  EXPECT_THAT(choices_with(variant), HasSubstr("planted"));

  PlanOptions options = options_with(variant);
  options.deterministic = true;
  EXPECT_THAT(Executable::compile(graph, test_device(), {}, options).choices(), HasSubstr("plain_add"));
}

TEST_F(Checking, TunerStopsAtItsBudget) {
  const TuneResult result =
      tune(samples::add_relu_graph(), test_device(), options_with(planted_variant<Flaw::none>), {.seconds = 1e-9});
  EXPECT_EQ(result.sites_left, 1);
  EXPECT_TRUE(result.table.rows.empty());
}

TEST_F(Checking, DeterministicPlansIgnoreLocalTunings) {
  backends::store_local_tunings(test_device().abilities(),
                                {.rows = {{"f32 add 3x7x5x5 | relu 3x7x5x5", {"plain_add"}}}});
  PlanOptions options = options_with(planted_variant<Flaw::none>);
  EXPECT_THAT(choices_with(planted_variant<Flaw::none>), HasSubstr("plain_add"));
  options.deterministic = true;
  EXPECT_THAT(Executable::compile(samples::add_relu_graph(), test_device(), {}, options).choices(),
              HasSubstr("planted"));
}

}  // namespace
}  // namespace convoy::plan
