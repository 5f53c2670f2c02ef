#pragma once

#include <pthread.h>
#include <chrono>
#include <mutex>
#include <stop_token>

namespace berth::os {

// A sleep that another thread can cut short. A ring is kept until the next wait.
//
// Use it for every wait that has a time limit. Built for a glibc before 2.30, std::condition_variable times
// its waits by the wall clock, so setting that clock back an hour would make them an hour longer.
class Wakeup {
 public:
  Wakeup();
  ~Wakeup();
  Wakeup(const Wakeup&) = delete;
  Wakeup& operator=(const Wakeup&) = delete;

  void ring();

  // False if the time ran out, or a stop was asked for, with no ring.
  bool wait(std::chrono::steady_clock::duration longest, const std::stop_token& stop = {});

 private:
  std::mutex mutex_;
  pthread_cond_t changed_{};
  bool rung_ = false;
};

// False if a stop was asked for.
bool sleep(std::chrono::steady_clock::duration length, const std::stop_token& stop = {});

}  // namespace berth::os
