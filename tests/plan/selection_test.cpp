#include <gmock/gmock.h>

#include "core/base/files.hpp"
#include "core/runtime/embedded_files.hpp"
#include "tests/plan/support.hpp"
#include "tests/support/folders.hpp"

namespace convoy::plan {
namespace {

using config::ConvAlgorithm;
using samples::Flaw;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

ir::Recipe no_launches(const backends::Site&, const backends::Tuning&) { return {}; }
size_t all_ops(const backends::Site& site) { return site.ops.size(); }
size_t one_op(const backends::Site&) { return 1; }

Selection selection_of(const ir::Graph& graph, const SelectionRules& rules, const backends::Target& target = {}) {
  const backends::Sites sites(graph, target);
  return select(sites, rules);
}

TEST(Sites, TellWhichValuesEscape) {
  const ir::Graph graph = samples::add_relu_graph();
  const ir::Add& add = *graph.ops[0].as<ir::Add>();
  const backends::Sites sites(graph, {});
  const backends::Site both = sites.at({false, 0, 2});
  EXPECT_TRUE(both.escapes(add.y, 1));
  EXPECT_FALSE(both.escapes(add.y, 2));
  EXPECT_TRUE(sites.at({false, 0, 1}).escapes(add.y, 1));
  EXPECT_THAT(inputs_of(both), ElementsAre(add.a, add.b));
  EXPECT_THAT(outputs_of(both), ElementsAre(graph.ops[1].as<ir::Activate>()->y));
  EXPECT_EQ(backends::work_of(both).bytes, 3 * 525 * 4);
  EXPECT_EQ(describe(both), "add 3x7x5x5 | relu 3x7x5x5");
}

TEST(Selection, NeverFusesAcrossAnExchangeOrTheLoss) {
  const backends::Variant greedy{"greedy", all_ops, no_launches};
  const ir::Graph graph = samples::small_graph({.samples = 4, .sync_batch_norm = true});
  size_t next = 0, exchanges = 0;
  const Selection selection = selection_of(graph, {{&greedy}});
  for (const Choice& choice : selection) {
    EXPECT_EQ(choice.range.first, std::exchange(next, choice.range.end()));
    EXPECT_FALSE(choice.range.first < graph.first_backward_op && choice.range.end() > graph.first_backward_op);
    for (const ir::Op& op : backends::ops_in(graph, choice.range))
      EXPECT_EQ(op.as<ir::Exchange>() != nullptr, !choice.variant);
    exchanges += choice.variant == nullptr ? 1 : 0;
  }
  EXPECT_EQ(next, graph.ops.size());
  EXPECT_EQ(exchanges, 4U);
  EXPECT_EQ(selection.size(), 2 * exchanges + 2);
  EXPECT_EQ(selection_of(graph, {.variants = {&greedy}, .fuse = false}).size(), graph.ops.size());
}

TEST(Selection, TakesTheLayersWishThenTheTargetsThenTheFirstFavouredVariant) {
  const backends::Variant shy{
      "shy", one_op, no_launches, nullptr, ConvAlgorithm::winograd, [](const backends::Site&) { return false; }};
  const backends::Variant usual{"usual", one_op, no_launches, nullptr, ConvAlgorithm::implicit_gemm};
  const backends::Variant last{"last", one_op, no_launches, nullptr, ConvAlgorithm::direct};
  const auto chosen = [&](ConvAlgorithm of_layer, ConvAlgorithm of_target) {
    ir::ConvShape shape = backends::cases::conv_shape({1, 4, 4, 2}, 2, backends::cases::square(3));
    shape.algorithm = of_layer;
    const ir::Graph graph = backends::cases::Chain(base::DType::f32, shape.input).convolve(shape, false).graph();
    return selection_of(graph, {{&shy, &usual, &last}}, {.conv_algorithm = of_target}).front().variant->name;
  };
  EXPECT_EQ(chosen(ConvAlgorithm::automatic, ConvAlgorithm::automatic), "usual");
  EXPECT_EQ(chosen(ConvAlgorithm::automatic, ConvAlgorithm::winograd), "shy");
  EXPECT_EQ(chosen(ConvAlgorithm::direct, ConvAlgorithm::winograd), "last");
  EXPECT_EQ(chosen(ConvAlgorithm::im2col, ConvAlgorithm::direct), "last");
  EXPECT_EQ(chosen(ConvAlgorithm::automatic, ConvAlgorithm::im2col), "usual");
}

TEST(Selection, TakesTheFirstTableRowThatIsStillValid) {
  const ir::Graph graph = samples::add_relu_graph();
  const auto chosen = [&](const std::vector<backends::TuningTable::Row>& rows) {
    SelectionRules rules = rules_of(
        {}, {.deterministic = true, .plain_only = true, .first_variants = {&samples::planted_variant<Flaw::none>, 1}});
    for (const auto& row : rows) rules.tables.push_back({.rows = {{"f32 add 3x7x5x5 | relu 3x7x5x5", row}}});
    return describe(graph, selection_of(graph, rules));
  };
  const backends::TuningTable::Row second{"planted", samples::planted_tuning(Flaw::none, 2)}, plain{"plain_add"};
  EXPECT_EQ(chosen({}), "0: add 3x7x5x5 | relu 3x7x5x5 => planted flaw=0 repeats=1\n");
  EXPECT_THAT(chosen({second, plain}), HasSubstr("repeats=2"));
  EXPECT_THAT(chosen({plain, second}), HasSubstr("plain_activate"));
  EXPECT_THAT(chosen({{"retired"}, {"planted", {{"tile", 3}}}, second}), HasSubstr("repeats=2"));
}

TEST(Selection, LeavesOutTensorCoresUnderPortable) {
  EXPECT_EQ(variants_for({}).size() - variants_for({.kernels = config::KernelSet::portable}).size(),
            backends::matrix_variants().size());
}

TEST(TuningTable, ReadsVersion1AndWritesWhatItReads) {
  const backends::TuningTable table = backends::parse_tuning_table(
      base::read_file(testing::source_folder() / "tests/plan/files/table_v1.tuning"), "v1");
  EXPECT_TRUE(table.applies_to({.name = "NVIDIA H200 NVL"}));
  EXPECT_FALSE(table.applies_to({.name = "NVIDIA A100"}));
  EXPECT_EQ(table.rows.at("bf16 add 3x7x5x5"), (backends::TuningTable::Row{"adder", {{"stages", 4}, {"tile", 128}}}));
  EXPECT_EQ(backends::parse_tuning_table(backends::format_tuning_table(table), "copy").rows, table.rows);
}

TEST(TuningTable, NamesABadLine) {
  for (const char* line : {"no arrow", "site => v tile", "site => v tile=1x", "site => v 4"}) {
    EXPECT_THAT([&] { backends::parse_tuning_table(std::string("convoy-tuning 1\n") + line, "t"); },
                ThrowsMessage<base::InputError>(HasSubstr("t:2:")));
  }
  EXPECT_THROW(backends::parse_tuning_table("convoy-tuning 2\n", "t"), base::InputError);
}

TEST(TuningTable, ShippedOnesNameOnlyKnownVariants) {
  std::vector<std::string_view> names;
  for (const backends::Variant* variant : variants_for({})) {
    EXPECT_THAT(names, ::testing::Not(::testing::Contains(variant->name)));
    names.push_back(variant->name);
  }
  for (const runtime::EmbeddedFile& file : runtime::embedded_tables()) {
    for (const auto& [site, row] : backends::parse_tuning_table(file.text, file.path).rows) {
      EXPECT_THAT(names, ::testing::Contains(row.variant)) << file.path << ": " << site;
    }
  }
}

}  // namespace
}  // namespace convoy::plan
