#include <gmock/gmock.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/backends/tuning_table.hpp"
#include "core/base/files.hpp"
#include "core/runtime/pocl_cache.hpp"
#include "tests/support/device.hpp"
#include "tests/support/program.hpp"

namespace convoy::launcher {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::run_convoy;

const testing::Arguments one_check{"devices", "--only", "plain_add f32", "--json"};

std::string write_dense_config(const testing::ScratchFolder& folder) {
  base::write_atomically(folder / "dense.yaml",
                         "data: {format: synthetic, shape: [1, 2, 2], classes: 3, samples: 8}\n"
                         "model: {layers: [flatten, {dense: {units: 3}}]}\n"
                         "train: {batch_size: 4, precision: fp32, conv_algorithm: direct}\n");
  return folder / "dense.yaml";
}

TEST(DevicesCommand, ListsDevicesAndTheirSelfTest) {
  const testing::ProgramResult result = run_convoy(one_check);
  ASSERT_EQ(result.status, 0) << result.err;
  const nlohmann::json device = nlohmann::json::parse(result.out).at(0);
  EXPECT_EQ(device.at("number"), 0);
  EXPECT_GE(device.at("compute_units"), 1);
  EXPECT_EQ(device.at("self_test").at(0).at("kernel"), "plain_add");
  EXPECT_TRUE(device.at("self_test").at(0).at("faults").empty());
  EXPECT_EQ(run_convoy({"devices", "--only", "no such kernel"}).status, 2);
}

TEST(DevicesCommand, NeedsOnlyARebuildAfterEveryCachedFileIsTruncated) {
  const testing::ScratchFolder caches;
  const testing::ProgramOptions options{
      .environment = {{"CONVOY_CACHE_DIR", caches / "convoy"}, {"POCL_CACHE_DIR", caches / "pocl"}}};
  ASSERT_EQ(run_convoy(one_check, options).status, 0);
  size_t files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(caches.path())) {
    if (!entry.is_regular_file() || entry.file_size() == 0) continue;
    std::filesystem::resize_file(entry, ++files % 2 == 0 ? 0 : entry.file_size() - 1);
  }
  EXPECT_GE(files, 2U);
  const testing::ProgramResult result = run_convoy(one_check, options);
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST(DevicesCommand, NeedsOnlyARebuildAfterPoclsFilesAreWrittenOver) {
  const testing::ScratchFolder cache;
  const testing::ProgramOptions options{.environment = {{"POCL_CACHE_DIR", cache.path()}}};
  ASSERT_EQ(run_convoy(one_check, options).status, 0);
  size_t files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(cache.path())) {
    if (entry.path().extension() != ".so" && entry.path().extension() != ".bc") continue;
    const auto quarter = static_cast<std::streamoff>(entry.file_size() / 4);
    std::fstream(entry.path()).seekp(quarter) << std::string(2 * quarter, '\xff');
    ++files;
  }
  if (files == 0) GTEST_SKIP() << "needs PoCL";
  const testing::ProgramResult result = run_convoy(one_check, options);
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST(PoclCache, IsNamedWithTheCureInACrash) {
  const testing::ScratchFolder cache;
  const testing::ScopedVariable variable{"POCL_CACHE_DIR", cache.path()};
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto crash = [] {
    runtime::name_pocl_cache_on_crash();
    runtime::prepare_pocl_cache();
    std::filesystem::remove(runtime::pocl_cache_folder());
    std::raise(SIGSEGV);
  };
  EXPECT_EXIT(crash(), ::testing::KilledBySignal(SIGSEGV), "kernel cache, /.*, is damaged.*remove that folder");
}

TEST(PoclCache, IsNamedWhenItHasNoRoom) {
  const testing::ScratchFolder cache;
  // A limit on the size of files stands in for a full disk.
  const testing::Arguments limited{"sh", "-c", R"(trap '' XFSZ; ulimit -f 2; exec "$@")", "sh"};
  const testing::ProgramResult result =
      testing::Program(
          testing::operator+(limited, testing::convoy_command({"bench", write_dense_config(cache), "--steps", "1"})),
          {.environment = {{"POCL_CACHE_DIR", cache.path()}}})
          .wait();
  if (result.status == 0) GTEST_SKIP() << "needs PoCL";
  EXPECT_THAT(result.err, AllOf(HasSubstr(cache.path()), HasSubstr("kernel cache"), Not(HasSubstr("does not build"))));
}

TEST(DevicesCommand, WorksWhereNoCacheCanBeWritten) {
  const testing::ScratchFolder folder;
  base::write_atomically(folder / "file", "");
  const testing::ProgramResult result = run_convoy(one_check, {.environment = {{"CONVOY_CACHE_DIR", folder / "file"},
                                                                               {"POCL_CACHE_DIR", folder / "file"},
                                                                               {"TMPDIR", folder.path()}}});
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST(BenchCommand, ProfilesEachLaunch) {
  const testing::ScratchFolder folder;
  const testing::ProgramResult result =
      run_convoy({"bench", write_dense_config(folder), "--steps", "1", "--profile", "--json"});
  ASSERT_EQ(result.status, 0) << result.err;
  const nlohmann::json profile = nlohmann::json::parse(result.out).at("profile");
  double flops = 0;
  for (const nlohmann::json& launch : profile) flops += launch.at("flops").get<double>();
  EXPECT_EQ(flops, 2 * (2 * 4 * 4 * 3));  // forward and the weight gradient
  EXPECT_EQ(profile.back().at("kernel"), "apply_gradients");
}

TEST(BenchCommand, TimesInferenceWithoutPackingOrBackward) {
  const testing::ScratchFolder folder;
  const testing::ProgramResult result = run_convoy({"bench", write_dense_config(folder), "--inference", "--steps", "2",
                                                    "--set", "train.conv_algorithm=auto", "--profile", "--json"});
  ASSERT_EQ(result.status, 0) << result.err;
  const nlohmann::json report = nlohmann::json::parse(result.out);
  EXPECT_NEAR(report.at("images_per_second").get<double>() * report.at("step_ms").get<double>(), 4000, 1e-6);
  EXPECT_GT(report.at("device_bytes"), 0);
  EXPECT_EQ(report.at("launches_per_step"), report.at("profile").size() + 1);  // and the feed's
  double flops = 0;
  for (const nlohmann::json& launch : report.at("profile")) {
    flops += launch.at("flops").get<double>();
    EXPECT_NE(launch.at("kernel"), "pack_weights");
  }
  EXPECT_EQ(flops, 2 * 4 * 4 * 3);
}

TEST(BenchCommand, NamesTheReferenceKernelsThatItUses) {
  const testing::ScratchFolder folder;
  const testing::Arguments command{"bench", write_dense_config(folder),   "--steps", "1",
                                   "--set", "train.conv_algorithm=direct"};
  EXPECT_THAT(run_convoy(command).out, AllOf(HasSubstr("left on reference kernels"), HasSubstr("direct_forward")));
  using testing::operator+;
  const nlohmann::json shares =
      nlohmann::json::parse(run_convoy(command + testing::Arguments{"--json"}).out).at("reference_shares");
  EXPECT_GT(shares.at("direct_weight_gradient"), 0);
  EXPECT_LT(shares.at("direct_weight_gradient"), 1);
}

TEST(TuneCommand, PrintsItsFindsAndWritesThemAsATable) {
  const testing::ScratchFolder folder;
  const testing::ProgramResult result =
      run_convoy({"tune", write_dense_config(folder), "--set", "train.conv_algorithm=auto", "--only", "convolve",
                  "--seconds", "3", "--table", folder / "found.tuning"},
                 {.environment = {{"CONVOY_CACHE_DIR", folder / "cache"}}});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, AllOf(HasSubstr("Tuning 4 samples in f32"), HasSubstr("Sites tuned")));
  EXPECT_EQ(backends::parse_tuning_table(base::read_file(folder / "found.tuning"), "found").devices.size(), 1U);
}

}  // namespace
}  // namespace convoy::launcher
