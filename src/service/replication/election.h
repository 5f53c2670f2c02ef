#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "store/lease.h"

namespace berth::service {

// Keeps the lease, or waits for it, on a thread of its own: a long batch or a slow load must not lose it.
class Election {
 public:
  // `on_change` is called, on that thread, when leads() or tenure() changes.
  explicit Election(std::function<void()> on_change) : on_change_(std::move(on_change)) {}
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;
  ~Election() { stop(); }

  // The first claim is made before this returns.
  Result<> start(store::Lease lease);

  // Gives the lease up.
  void stop();

  // Gives the lease up, and leaves the others time to take it.
  void stand_aside();

  bool leads() const;

  // Names an unbroken time of holding the lease. Nothing if that may have run out, as after a pause.
  std::optional<std::uint64_t> tenure() const;

  // Where the writer is, if it is known to be another replica.
  std::optional<std::string> leader_url() const;

  // How long ago another replica was last seen to renew the lease, if one ever was.
  std::optional<std::chrono::seconds> since_another_led() const;

 private:
  using Clock = std::chrono::steady_clock;

  Result<> claim();
  void keep_claiming(const std::stop_token& stop);

  std::optional<store::Lease> lease_;
  std::function<void()> on_change_;
  mutable std::mutex mutex_;
  std::optional<store::Lease::Holder> holder_;  // nothing while the database is away
  std::uint64_t tenure_ = 0;
  Clock::time_point held_until_;  // at the least
  std::optional<Clock::time_point> another_led_at_;
  std::atomic<bool> should_stand_aside_ = false;
  Clock::time_point aside_until_;  // the thread's alone
  std::jthread thread_;
};

}  // namespace berth::service
