#pragma once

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
  // `on_change` is called, on that thread, when leads() changes.
  explicit Election(std::function<void()> on_change) : on_change_(std::move(on_change)) {}
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;
  ~Election() { stop(); }

  // The first claim is made before this returns.
  Result<> start(store::Lease lease);

  // Gives the lease up.
  void stop();

  bool leads() const;

  // Where the writer is, if it is known to be another replica.
  std::optional<std::string> leader_url() const;

 private:
  Result<> claim();
  void keep_claiming(const std::stop_token& stop);

  std::optional<store::Lease> lease_;
  std::function<void()> on_change_;
  mutable std::mutex mutex_;
  std::optional<store::Lease::Holder> holder_;  // nothing while the database is away
  std::jthread thread_;
};

}  // namespace berth::service
