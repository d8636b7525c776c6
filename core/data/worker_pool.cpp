#include "core/data/worker_pool.hpp"

#include <atomic>

#include "core/runtime/core_share.hpp"

namespace convoy::data {

struct WorkerPool::Loop {
  const std::function<void(int64_t)>& task;
  const int64_t count;
  std::atomic<int64_t> next = 0;
  int helpers = 0;  // this and what follows are guarded by the pool's mutex
  std::exception_ptr error;
  int64_t error_index = 0;

  // Tasks start in order, so all those below a failed one have started, and the rest can be dropped.
  void run(std::mutex& mutex) {
    for (int64_t index = next++; index < count; index = next++) {
      try {
        task(index);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (error && error_index < index) return;
        error = std::current_exception();
        error_index = index;
      }
    }
  }
};

std::shared_ptr<WorkerPool> WorkerPool::shared() {
  static std::mutex mutex;
  static std::weak_ptr<WorkerPool> living;
  const std::lock_guard lock(mutex);
  std::shared_ptr<WorkerPool> pool = living.lock();
  if (!pool) living = pool = std::make_shared<WorkerPool>(runtime::HostCores::of_this_process().own);
  return pool;
}

WorkerPool::WorkerPool(int threads) {
  for (int thread = 1; thread < threads; ++thread) threads_.emplace_back([this] { serve(); });
}

WorkerPool::~WorkerPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  loop_added_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void WorkerPool::for_each(int64_t count, const std::function<void(int64_t)>& task) {
  if (count == 1) return task(0);  // waking the others would take longer
  Loop loop{task, count};
  std::unique_lock lock(mutex_);
  loops_.push_back(&loop);
  lock.unlock();
  loop_added_.notify_all();
  loop.run(mutex_);
  lock.lock();
  std::erase(loops_, &loop);
  worker_left_.wait(lock, [&] { return loop.helpers == 0; });
  if (loop.error) std::rethrow_exception(loop.error);
}

void WorkerPool::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    loop_added_.wait(lock, [&] { return stopping_ || !loops_.empty(); });
    if (stopping_) return;
    Loop* const loop = loops_.front();
    ++loop->helpers;
    lock.unlock();
    loop->run(mutex_);
    lock.lock();
    std::erase(loops_, loop);
    if (--loop->helpers == 0) worker_left_.notify_all();
  }
}

}  // namespace convoy::data
