#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace convoy::parallel {

// A thread that runs jobs in order. A job's error drops the jobs behind it and is thrown to the owner.
class Worker {
 public:
  Worker();
  ~Worker();  // finishes what was posted

  void post(std::function<void()> job);
  void wait();
  void throw_if_failed();
  // Waits, and drops any error: for when another one is already on its way to the caller.
  void settle() noexcept;

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;  // the first is running
  std::exception_ptr error_;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace convoy::parallel
