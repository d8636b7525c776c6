#include <algorithm>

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
  std::shared_ptr<Communicator> split(int group, int /*order*/) override {
    return group < 0 ? nullptr : single_process(on_stall_);
  }
  std::shared_ptr<Communicator> split_by_host() override { return duplicate(); }

  void when_all_have_come(const std::function<void()>& work) override { work(); }
  Transfer start_all_to_all(std::span<const std::byte> outgoing, std::span<std::byte> incoming,
                            const std::vector<int>& /*bytes_from*/) override {
    return [=] { std::ranges::copy(outgoing, incoming.begin()); };
  }
  Transfer start_all_gather(std::span<std::byte> /*all*/) override {
    return [] {};
  }
  void plain_all_reduce(std::span<float> /*values*/) override {}

  void wait_until(const std::function<bool()>& done, const std::function<void()>& pause) override {
    while (!done()) pause();
  }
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
