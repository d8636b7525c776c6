#include <gmock/gmock.h>

#include <algorithm>

#include "core/base/files.hpp"
#include "core/base/random.hpp"
#include "core/formats/onnx/export.hpp"
#include "core/formats/onnx/file.hpp"
#include "core/formats/onnx/import.hpp"
#include "core/layers/summary.hpp"
#include "tests/support/folders.hpp"
#include "tests/support/refusal.hpp"

namespace convoy::formats {
namespace {

namespace fs = std::filesystem;
using layers::OnnxGraph;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using testing::refuses;

fs::path exported(const std::string& name) {
  return testing::source_folder() / "tests/reference/files" / name / "model.onnx";
}

layers::Network network_in(const fs::path& path) { return network_of(read_onnx_model(path), path.string()); }

// How often each kind of op occurs in the forward pass.
std::map<std::string, int> op_counts(const layers::Network& network) {
  std::map<std::string, int> counts;
  for (const ir::Op& op : layers::inference_graph(network, {}).ops) {
    const std::string text = describe(op);
    ++counts[text.substr(0, text.find(' '))];
  }
  return counts;
}

std::vector<std::string> trained_tensors(const layers::Network& network) {
  std::vector<std::string> trained;
  for (const layers::TensorSummary& tensor : layers::summarize(network).tensors) {
    if (tensor.state == "trained") trained.push_back(tensor.name);
  }
  return trained;
}

layers::SharedTensor filled(const std::vector<int64_t>& shape, float value) {
  return layers::shared_tensor({.shape = shape, .floats = std::vector<float>(layers::checked_count(shape), value)});
}

layers::SharedTensor sizes(const std::vector<int64_t>& values) {
  return layers::shared_tensor({.shape = {std::ssize(values)}, .type = layers::OnnxTensor::int64, .integers = values});
}

class Onnx : public ::testing::Test {
 protected:
  void SetUp() override {
    try {
      onnx_bytes({});
    } catch (const base::InputError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  // From `x`, of 4 features, to `y`.
  fs::path file_of(std::vector<OnnxGraph::Node> nodes, std::map<std::string, layers::SharedTensor> initializers = {},
                   int64_t batch = 0) const {
    base::write_atomically(folder / "net.onnx", onnx_bytes({.input = {"x", {4}},
                                                            .output = {"y"},
                                                            .batch = batch,
                                                            .nodes = std::move(nodes),
                                                            .initializers = std::move(initializers)}));
    return folder / "net.onnx";
  }

  testing::ScratchFolder folder;
};

TEST_F(Onnx, BothSpellingsOfATransformerGiveTheSameFewOps) {
  const auto counts = op_counts(network_in(exported("onnx_vit")));
  EXPECT_EQ(counts, op_counts(network_in(exported("onnx_vit_opset14"))));
  // The gathers spread the class token and the position embedding, and pick the first token.
  EXPECT_THAT(counts,
              ElementsAre(Pair("add", 5), Pair("attend", 2), Pair("convert", 1), Pair("convolve", 10),
                          Pair("gather", 3), Pair("gelu", 2), Pair("join_channels", 1), Pair("layer_normalize", 5)));
}

TEST_F(Onnx, TransposesCancel) {
  EXPECT_EQ(op_counts(network_in(exported("onnx_convnext"))).at("gather"), 2);  // of the layer scales
  const auto counts = op_counts(network_in(exported("onnx_unet")));
  EXPECT_EQ(counts.at("group_normalize"), 1);
  EXPECT_EQ(counts.at("silu"), 1);
  EXPECT_FALSE(counts.contains("multiply"));
}

TEST_F(Onnx, TrainsWhatPyTorchWould) {
  layers::Network network = network_in(file_of({{"Sub", {"x", "mean"}, {"centred"}},
                                                {"Identity", {"bias"}, {"equal_bias"}},
                                                {"Gemm", {"centred", "first", "bias"}, {"hidden"}},
                                                {"Mul", {"hidden", "half"}, {"halved"}},
                                                {"Gemm", {"halved", "second", "equal_bias"}, {"y"}}},
                                               {{"mean", filled({4}, 0.5)},
                                                {"half", filled({1}, 0.5)},
                                                {"bias", filled({3}, 0)},
                                                {"first", filled({4, 3}, 1)},
                                                {"second", filled({3, 3}, 1)}}));
  network.freeze = {"first"};
  EXPECT_THAT(trained_tensors(network), ElementsAre("bias", "equal_bias", "second"));
}

TEST_F(Onnx, AWeightThatIsClonedOrOnlyLendsItsTypeStillTrains) {
  const layers::Network network =
      network_in(file_of({{"Identity", {"weight"}, {"clone"}},
                          {"MatMul", {"x", "clone"}, {"product"}},
                          {"CastLike", {"zero", "product"}, {"border"}},
                          {"Pad", {"product", "pads", "border"}, {"y"}}},
                         {{"weight", filled({4, 3}, 1)}, {"zero", filled({}, 0)}, {"pads", sizes({0, 0, 0, 1})}}));
  EXPECT_THAT(trained_tensors(network), ElementsAre("weight"));
}

TEST_F(Onnx, TwoBatchNormsKeepStatisticsOfTheirOwn) {
  const auto rising = layers::shared_tensor({.shape = {4}, .floats = {1, 2, 3, 4}});
  const layers::Network network = network_in(
      file_of({{"BatchNormalization", {"x", "scale", "bias", "mean", "variance"}, {"a"}},
               {"BatchNormalization", {"x", "scale", "bias", "mean", "variance"}, {"b"}},
               {"Add", {"a", "b"}, {"y"}}},
              {{"scale", filled({4}, 1)}, {"bias", filled({4}, 0)}, {"mean", rising}, {"variance", rising}}));
  const base::NamedTensors tensors = layers::initial_weights(network, 0);
  EXPECT_EQ(tensors.size(), 8);
  EXPECT_EQ(tensors.at("mean#2"), tensors.at("mean"));
}

TEST_F(Onnx, AFixedBatchIsIgnored) {
  const std::vector<OnnxGraph::Node> nodes{
      {"Reshape", {"x", "pairs"}, {"p"}},
      {"Transpose", {"p"}, {"t"}, {{"perm", std::vector<int64_t>{1, 0, 2}}}},
      {"Reshape", {"t", "rows"}, {"r"}},
      {"MatMul", {"r", "weight"}, {"m"}},
      {"Reshape", {"m", "apart"}, {"a"}},
      {"ReduceMax", {"a"}, {"y"}, {{"axes", std::vector<int64_t>{0}}, {"keepdims", int64_t{0}}}}};
  const auto graph_at = [&](int64_t batch) {
    const fs::path path = file_of(nodes,
                                  {{"pairs", sizes({batch, 2, 2})},
                                   {"rows", sizes({2 * batch, 2})},
                                   {"apart", sizes({2, batch, 5})},
                                   {"weight", filled({2, 5}, 1)}},
                                  batch);
    return describe(layers::inference_graph(network_in(path), {.samples = 7}));
  };
  EXPECT_EQ(graph_at(2), graph_at(1));
  EXPECT_EQ(graph_at(6), graph_at(1));
  EXPECT_THAT(
      [&] {
        network_in(file_of({{"Softmax", {"x"}, {"y"}, {{"axis", int64_t{0}}}}}, {}, 2));
      },
      refuses("mixes the samples"));
}

TEST_F(Onnx, OtherClassesReplaceOnlyTheLastLayer) {
  for (const std::string name : {"onnx_vit", "onnx_unet"}) {
    const layers::Network before = network_in(exported(name));
    std::string notice;
    const layers::Network after =
        with_classes(before, 9, 1, {[&](base::Severity, std::string_view text) { notice = text; }});
    EXPECT_EQ(layers::output_shape(after).channels, 9);
    EXPECT_THAT(notice, HasSubstr("it has 4 outputs and 9 are needed"));
    const base::NamedTensors kept = layers::initial_weights(before, 0), now = layers::initial_weights(after, 0);
    EXPECT_EQ(std::ranges::count_if(kept, [&](const auto& entry) { return now.at(entry.first) != entry.second; }), 2);
  }
}

TEST_F(Onnx, ASavedModelAndItsExportNeedNothingElse) {
  ModelFile model = read_onnx_model(exported("onnx_vit_opset14"));
  model.tensors.at("cls_token").values[0] = 7;
  model.class_names = {"a", "b", "c", "d"};
  write_model(folder / "m", model);
  base::write_atomically(folder / "again.onnx", onnx_bytes(onnx_graph(read_model(folder / "m"), "m")));
  const ModelFile again = read_onnx_model(folder / "again.onnx");
  EXPECT_EQ(again.tensors, model.tensors);
  EXPECT_EQ(again.class_names, model.class_names);
  EXPECT_EQ(op_counts(network_of(again, "again")), op_counts(network_of(model, "model")));
}

TEST_F(Onnx, OneMessageListsEveryUnsupportedOp) {
  const fs::path path = file_of({{"TopK", {"x"}, {"a"}, {}, "/attn"},
                                 {"Loop", {"a"}, {"b"}},
                                 {"GridSample", {"b"}, {"c"}},
                                 {"GridSample", {"c"}, {"y"}}});
  EXPECT_THAT(
      [&] { network_in(path); },
      refuses("net.onnx: node 0 (/attn): TopK is not supported; neither are GridSample (2 nodes), Loop (1 node)"));
}

TEST_F(Onnx, RefusesInconsistentGraphs) {
  const std::pair<std::vector<OnnxGraph::Node>, const char*> cases[] = {
      {{{"Add", {"x", "y"}, {"a"}}, {"Relu", {"a"}, {"y"}}}, "in a cycle"},
      {{{"Relu", {"z"}, {"y"}}}, "it reads 'z', which nothing makes"},
      {{{"Relu", {"x"}, {"y"}}, {"Relu", {"x"}, {"y"}}}, "it makes 'y', which exists already"},
      {{{"Relu", {"x"}, {"z"}}}, "no node makes its output"},
      {{{"MatMul", {"x", "weight"}, {"y"}}}, "cannot multiply [1, 4] by [5, 2]"},
      {{{"Expand", {"x", "huge"}, {"y"}}}, "outside the limits"},
  };
  for (const auto& entry : cases) {
    const fs::path path = file_of(entry.first, {{"weight", filled({5, 2}, 1)}, {"huge", sizes({1 << 20, 1 << 20, 4})}});
    EXPECT_THAT([&] { network_in(path); }, refuses(entry.second));
  }
}

TEST_F(Onnx, RefusesAnEinsumThatDoesNotSuitItsInputs) {
  const std::pair<std::string, const char*> cases[] = {{"bi->b", "a term for each input"},
                                                       {"b,ij->bj", "does not suit its inputs"},
                                                       {"abc...,ij->aj", "does not suit its inputs"},
                                                       {"bi,ii->b", "a letter of its own"},
                                                       {"bi,ij->bk", "a label that no input has"},
                                                       {"bi,ji->bj", "do not broadcast"},
                                                       {"bi,ij->j", "sums over the samples"}};
  for (const auto& entry : cases) {
    const fs::path path =
        file_of({{"Einsum", {"x", "weight"}, {"y"}, {{"equation", entry.first}}}}, {{"weight", filled({4, 3}, 1)}}, 2);
    EXPECT_THAT([&] { network_in(path); }, refuses(entry.second)) << entry.first;
  }
}

TEST_F(Onnx, RefusesMissingOrForeignData) {
  std::string bytes = base::read_file(exported("onnx_unet"));
  const auto expect_refusal = [&](const std::string& contents, const char* words) {
    base::write_atomically(folder / "model.onnx", contents);
    EXPECT_THAT([&] { network_in(folder / "model.onnx"); }, refuses(words));
  };
  expect_refusal(bytes.substr(0, bytes.size() / 2), "cut short");
  expect_refusal(bytes, "'model.onnx.data', which is missing");
  base::write_atomically(folder / "model.onnx.data", "short");
  expect_refusal(bytes, "its data in 'model.onnx.data' is cut short");
  expect_refusal(bytes.replace(bytes.find("model.onnx.data"), 3, "../"), "outside the model's folder");
}

TEST_F(Onnx, ADamagedGraphIsImportedOrRefused) {
  int refused = 0;
  base::Random random(1, base::RandomUse::synthetic);
  const auto pick = [&](auto& list) -> auto& { return list[static_cast<size_t>(random.uniform() * list.size())]; };
  for (const std::string name : {"onnx_vit", "onnx_unet", "onnx_mobile", "onnx_convnext"}) {
    const layers::Network whole = network_in(exported(name));
    for (int trial = 0; trial < 100; ++trial) {
      OnnxGraph graph = *whole.imported;
      OnnxGraph::Node& node = pick(graph.nodes);
      const OnnxGraph::Node other = pick(graph.nodes);
      if (trial % 3 == 0) node.type = other.type;
      if (trial % 3 == 1) node.attributes = other.attributes;
      if (trial % 3 == 2 && !node.inputs.empty() && !other.inputs.empty()) pick(node.inputs) = pick(other.inputs);
      try {
        layers::training_graph({.input = whole.input, .imported = std::make_shared<OnnxGraph>(graph)}, {}, {});
      } catch (const base::InputError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace convoy::formats
