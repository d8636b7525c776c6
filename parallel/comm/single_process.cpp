#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {
namespace {

class SingleProcess final : public Communicator {
 public:
  explicit SingleProcess(StallHandler on_stall) : on_stall_(std::move(on_stall)) {}

  int rank() const override { return 0; }
  int size() const override { return 1; }
  std::vector<std::string> gather_all(std::string_view mine) override { return {std::string(mine)}; }
  std::string broadcast(std::string bytes, int /*root*/) override { return bytes; }
  std::shared_ptr<Communicator> duplicate() override { return single_process(on_stall_); }

  void sum(std::span<float> /*values*/) override {}
  void sum_compressed(std::span<float> /*values*/) override {}
  void sum_in_order(std::span<float> /*mine*/, const SumOrder& /*order*/) override {}

  void set_timeout(double /*seconds*/) override {}
  bool is_waiting_for_others() const override { return false; }
  void abandon(const std::string& /*reason*/) override {}
  void give_up(const std::string& reason) override {
    if (on_stall_) on_stall_(reason);
  }

 private:
  StallHandler on_stall_;
};

}  // namespace

std::shared_ptr<Communicator> single_process(StallHandler on_stall) {
  return std::make_shared<SingleProcess>(std::move(on_stall));
}

}  // namespace convoy::parallel
