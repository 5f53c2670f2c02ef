#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <string>

namespace berth::server {

// Threads for work that is too long for the listener or the writer. Each owner, such as an account, has a
// queue and a few threads of its own, so that its work waits only behind its own. Thread-safe.
class Workers {
 public:
  static constexpr int kThreadsPerOwner = 4;

  explicit Workers(std::size_t longest_queue) : longest_queue_(longest_queue) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  // False, and the task is dropped, if too many are waiting or the workers have stopped.
  bool start(const std::string& owner, std::function<void()> task);

  // How many tasks were dropped because too many were waiting.
  std::uint64_t overloads() const { return overloads_; }

  // Waits for every task that was started. Long ones should watch is_stopping().
  void stop();
  bool is_stopping() const { return stopping_; }

 private:
  struct Queue {
    std::deque<std::function<void()>> tasks;
    int threads = 0;
  };

  bool add_thread(const std::string& owner);
  std::function<void()> next_task(const std::string& owner);

  std::size_t longest_queue_;
  std::mutex mutex_;
  std::map<std::string, Queue> queues_;
  std::list<std::future<void>> threads_;
  std::atomic<bool> stopping_ = false;
  std::atomic<std::uint64_t> overloads_ = 0;
};

}  // namespace berth::server
