#include <gmock/gmock.h>

#include <cmath>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/random.hpp"
#include "core/formats/model_file.hpp"
#include "core/formats/safetensors.hpp"
#include "tests/support/folders.hpp"
#include "tests/support/layer_specs.hpp"
#include "tests/support/refusal.hpp"

namespace convoy::formats {
namespace {

using namespace testing::specs;
using namespace std::string_literals;
using ::testing::ElementsAre;
using testing::refuses;

std::string file_of(const std::string& header, const std::string& data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

std::filesystem::path version_1_file() {
  return testing::source_folder() / "tests/core/formats/files/model_v1.safetensors";
}

// What that file holds.
ModelFile version_1_model() {
  const LayerSpec first = conv(1, 1, {{"bias", false}, {"padding", "same"}, {"stride", std::vector<int64_t>{1, 1}}});
  return {
      .layers = {residual({named("first", first), layer("dropout", {{"rate", 0.25}})}), layer("flatten"), dense(2)},
      .input = {1, 1, 2},
      .class_names = {"cat", "d\"og"},
      .normalize = {{0.5}, {0.25}},
      .resize = 3,
      .tensors = {
          {"first.weight", {{1, 1, 1, 1}, {2}}}, {"2.weight", {{2, 2}, {1, -1, 0.5, 3}}}, {"2.bias", {{2}, {0, 1}}}}};
}

TEST(SafetensorsFiles, WidenHalvesAndPassOverBatchCounts) {
  const std::string header = R"({"h":{"dtype":"F16","shape":[4],"data_offsets":[0,8]},)"
                             R"("b":{"dtype":"BF16","shape":[],"data_offsets":[8,10]},)"
                             R"("e":{"dtype":"F32","shape":[0,5],"data_offsets":[10,10]},)"
                             R"("n.num_batches_tracked":{"dtype":"I64","shape":[],"data_offsets":[10,18]}})";
  const base::NamedTensors tensors =
      parse_safetensors(file_of(header, "\0\x3e\1\0\xff\xfb\0\x7c\x20\xc0"s + "12345678"), "f").tensors;
  EXPECT_EQ(tensors.size(), 3);
  EXPECT_THAT(tensors.at("h").values, ElementsAre(1.5, 0x1p-24, -65504, INFINITY));
  EXPECT_THAT(tensors.at("b").values, ElementsAre(-2.5));
}

TEST(SafetensorsFiles, RefuseEveryFalseClaim) {
  const std::string good = R"({"dtype":"F32","shape":[1],"data_offsets":[0,4]})";
  const std::pair<std::string, const char*> headers[] = {
      {R"({"a":{"dtype":"F32","shape":[1000000000000],"data_offsets":[0,4000000000000]}})", "cut short"},
      {R"({"a":{"dtype":"F32","shape":[4611686018427387905],"data_offsets":[0,4]}})", "but has 4 bytes"},
      {R"({"a":{"dtype":"F32","shape":[-1,-1],"data_offsets":[0,4]}})", "no valid shape"},
      {R"({"a":{"dtype":"F32","shape":[1],"data_offsets":[4,0]}})", "no valid data_offsets"},
      {R"({"a":{"dtype":"I32","shape":[1],"data_offsets":[0,4]}})", "'a' is I32"},
      {R"({"a":)" + good + R"(,"b":)" + good + "}", "does not start where"},
      {R"({"a":)" + good + R"(,"a":)" + good + "}", "the key 'a' twice"},
      {R"({"a":7})", "no valid data_offsets"},
      {R"({"__metadata__":{"a":1}})", "not a map of strings"},
      {R"({"a":)" + std::string(100000, '['), "nests too deeply"},
      {"{}", "4 bytes follow"},
      {"{", "not valid JSON"},
      {"[]", "not a safetensors file"},
  };
  for (const auto& bad : headers)
    EXPECT_THAT([&] { parse_safetensors(file_of(bad.first, "1234"), "f"); }, refuses(bad.second));
  EXPECT_THAT([] { parse_safetensors("PK\3\4 and so on", "w.pth"); }, refuses("w.pth: this is a zip archive"));
}

TEST(SafetensorsFiles, MayHoldVeryManyTensors) {
  std::string header = "{";
  for (int i = 0; i < 20000; ++i)
    header += '"' + std::to_string(i) + R"(":{"dtype":"F32","shape":[0],"data_offsets":[0,0]},)";
  header.back() = '}';
  EXPECT_EQ(parse_safetensors(file_of(header, ""), "f").tensors.size(), 20000);
}

TEST(SafetensorsFiles, RefuseEveryTruncation) {
  const std::string bytes = base::read_file(version_1_file());
  for (size_t length = 0; length < bytes.size(); ++length) {
    EXPECT_THROW(parse_safetensors(bytes.substr(0, length), "f"), base::InputError) << length;
  }
}

TEST(ModelFiles, Version1IsStillRead) {
  const ModelFile model = read_model(version_1_file());
  EXPECT_EQ(model_metadata(model), model_metadata(version_1_model()));
  EXPECT_EQ(model.tensors, version_1_model().tensors);
  EXPECT_EQ(model.layers[0].lists[0].second[0].options, version_1_model().layers[0].lists[0].second[0].options);
  EXPECT_EQ(layers::output_shape(formats::network_of(model, "f")).channels, 2);
}

TEST(ModelFiles, ComeBackAsWrittenEvenWithAClassNameThatIsNotUtf8) {
  const testing::ScratchFolder folder;
  ModelFile model = version_1_model();
  model.loss = config::LossType::mse;
  model.class_names[0] = "caf\xe9";
  write_model(folder / "m", model);
  const ModelFile again = read_model(folder / "m");
  EXPECT_EQ(again.tensors, model.tensors);
  EXPECT_EQ(again.loss, config::LossType::mse);
  EXPECT_THAT(again.class_names, ElementsAre("caf\uFFFD", "d\"og"));
}

TEST(ModelFiles, SayWhatIsWrongWithTheirMetadata) {
  const testing::ScratchFolder folder;
  const std::array<const char*, 3> edits[] = {
      {"convoy_format", "3", "version 3, from a newer Convoy"},
      {"input", "[1,0,2]", "'input' is malformed"},
      {"layers", R"([{"type":3}])", "'layers' is malformed"},
      {"layers", R"([{"type":"prelu"}])", "layers[0] (prelu): no layer 'prelu' is built in or registered"},
      {"layers", R"([{"type":"flatten"}])", "no place for tensor"},
      {"preprocessing", R"({"mean":[],"std":[0]})", "'preprocessing' is malformed"},
  };
  for (const auto& [key, value, words] : edits) {
    Safetensors contents = read_safetensors(version_1_file());
    contents.metadata[key] = value;
    write_safetensors(folder / "m", contents);
    EXPECT_THAT([&] { formats::network_of(read_model(folder / "m"), "m"); }, refuses(words));
  }
  write_safetensors(folder / "m", {version_1_model().tensors});
  EXPECT_THAT([&] { read_model(folder / "m"); }, refuses("name it as model.weights"));
  write_safetensors(folder / "m", {version_1_model().tensors, {{"format", "convoy-checkpoint"}}});
  EXPECT_THAT([&] { read_model(folder / "m"); }, refuses("is a checkpoint, not a model"));
  EXPECT_THAT([&] { read_model(folder / "."); }, refuses("Is a directory"));
}

TEST(ModelFiles, AnyChangedByteGivesAModelOrAnInputError) {
  const testing::ScratchFolder folder;
  const std::string bytes = base::read_file(version_1_file()), letters = "0123456789-.e[]{},:\"x\xff";
  base::Random random(1, base::RandomUse::synthetic);
  int refused = 0;
  for (int round = 0; round < 400; ++round) {
    std::string changed = bytes;
    changed[random.below(bytes.size())] = letters[random.below(letters.size())];
    base::write_atomically(folder / "m", changed, base::Durability::cache);
    try {
      formats::network_of(read_model(folder / "m"), "m");
    } catch (const base::InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 280);
}

}  // namespace
}  // namespace convoy::formats
