#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/folders.hpp"

namespace convoy::testing {

using Arguments = std::vector<std::string>;

Arguments operator+(Arguments first, const Arguments& second);

struct ProgramOptions {
  int ranks = 0;  // above 0: under mpirun
  std::map<std::string, std::string> environment;
  std::filesystem::path folder;  // the current folder, if not empty
  double timeout_seconds = 300;
};

struct ProgramResult {
  int status = 0;  // 128 + the signal, if one ended it
  std::string out, err;
};

// A running program with no input. Whatever is left of it is killed at the timeout, which fails the test, and at the
// end of the scope.
class Program {
 public:
  explicit Program(const Arguments& command, const ProgramOptions& options = {});
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  void signal(int number) const;  // to mpirun, if there is one
  void signal_rank(int rank, int number) const;
  void kill_all();

  // False if the program ends or times out first.
  bool wait_until(const std::function<bool()>& condition);
  ProgramResult wait();

 private:
  bool is_running();

  ScratchFolder streams_;
  pid_t process_ = 0;
  double deadline_ = 0;
  std::optional<int> status_;
};

// `arguments` after the path of the convoy program.
Arguments convoy_command(const Arguments& arguments);

ProgramResult run_convoy(const Arguments& arguments, const ProgramOptions& options = {});

// What Open MPI 4 and 5 need on a test machine. As variables, they do not disturb another MPI's mpirun.
std::map<std::string, std::string> mpirun_variables();

// The path's mpirun with those, up to the first "-np".
Arguments mpirun_command();

// "LD_PRELOAD=..." for `env`; see tests/parallel/spy/spy.hpp.
std::string with_spy();

}  // namespace convoy::testing
