#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace convoy::data {

// A thread for each core that the process may run on, counting the caller's.
class WorkerPool {
 public:
  // The cores are the process's, so all its loaders share one pool for as long as any of them lives.
  static std::shared_ptr<WorkerPool> shared();

  explicit WorkerPool(int threads);
  ~WorkerPool();

  // Runs task(0) to task(count - 1) and waits. Of the tasks that throw, the lowest-numbered one's exception is
  // rethrown. Several threads may call it at once.
  void for_each(int64_t count, const std::function<void(int64_t)>& task);

 private:
  struct Loop;
  void serve();

  std::mutex mutex_;
  std::condition_variable loop_added_, worker_left_;
  std::deque<Loop*> loops_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace convoy::data
