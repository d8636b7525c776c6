#include "parallel/communicator.hpp"

namespace convoy::parallel {
namespace {

class SingleProcess final : public Communicator {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void sum(std::span<float> /*values*/) override {}
  std::vector<std::string> gather_all(std::string_view mine) override { return {std::string(mine)}; }
  std::string broadcast(std::string bytes, int /*root*/) override { return bytes; }
  std::shared_ptr<Communicator> duplicate() override { return single_process(); }
};

}  // namespace

std::shared_ptr<Communicator> single_process() { return std::make_shared<SingleProcess>(); }

}  // namespace convoy::parallel
