// One rank's error reaches the other. The program starts itself on two ranks, as two hosts with many cores.

#include <convoy/mpi.hpp>
#include <iostream>
#include <thread>

#include "tests/api/fixtures.hpp"
#include "tests/support/program.hpp"

namespace convoy::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class TwoRanks : public ::testing::Test, protected Toy {
 protected:
  TwoRanks() { MPI_Comm_rank(MPI_COMM_WORLD, &rank); }

  static ModelOptions options() {
    ModelOptions options = toy_options();
    options.ranks = mpi_ranks(MPI_COMM_WORLD);
    return options;
  }

  int rank = 0;
};

TEST_F(TwoRanks, BothRefuseADeviceThatOneLacks) {
  ModelOptions chosen = options();
  chosen.devices = {99 * rank};
  Sequential model = toy_model(chosen);
  EXPECT_THAT([&] { model.fit(images, labels); }, refuses("no device 99"));
}

TEST_F(TwoRanks, BothRefuseAModelThatOneHasNoRoomForAndCanTryAgain) {
  const char* const variable = std::getenv("CONVOY_TEST_DEVICE");
  const std::string limits = variable != nullptr ? variable : "";
  if (rank == 1) setenv("CONVOY_TEST_DEVICE", (limits + ",global_bytes=1000000").c_str(), 1);
  ModelOptions chosen = options();
  chosen.micro_batch.reset();
  Sequential model = toy_model(chosen);
  const Tensor many({20000, 2, 4, 3}, std::vector<float>(20000 * 24)), classes({20000}, std::vector<int>(20000));
  EXPECT_THAT([&] { model.fit(many, classes, {.batch_size = 20000}); },
              ThrowsMessage<std::invalid_argument>(AllOf(HasSubstr("rank 1 on "), HasSubstr("would fit"))));
  EXPECT_EQ(model.fit(images, labels, {.batch_size = 16}).size(), 1U);
  setenv("CONVOY_TEST_DEVICE", limits.c_str(), 1);
}

// on_step is called while the next step's buckets, which here fill several lanes, are being summed.
TEST_F(TwoRanks, BothReturnWhenACallbackThrowsDuringSums) {
  for (int trial = 0; trial < 8; ++trial) {
    Sequential model(options());
    model.add(Flatten()).add(Dense(1030)).add(Dense(1030)).add(Dense(1030)).add(Dense(3));
    model.compile(Sgd{.lr = 0});
    const auto fail = [&](const StepReport& report) {
      if (rank != 1 || report.step != 2) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(trial));
      throw std::runtime_error("diverged");
    };
    EXPECT_THAT([&] { model.fit(images, labels, {.batch_size = 2, .on_step = fail}); },
                ThrowsMessage<std::runtime_error>(HasSubstr("diverged")));
    EXPECT_FALSE(model.weights().empty());
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

int start_on_two_ranks(const Arguments& command) {
  const Arguments as_two_hosts{"env", with_spy(), "SPY_CORES=16", "SPY_HOSTS=ab"};
  const ProgramResult result = Program(as_two_hosts + command, {.ranks = 2}).wait();
  std::cout << result.out << result.err;
  return result.status;
}

}  // namespace
}  // namespace convoy::testing

int main(int count, char** arguments) {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr && std::getenv("PMI_RANK") == nullptr) {
    return convoy::testing::start_on_two_ranks({arguments, arguments + count});
  }
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  testing::InitGoogleTest(&count, arguments);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
