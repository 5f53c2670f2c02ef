#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <unordered_map>

namespace berth::server {

// A token bucket for each account, which holds two seconds' worth of requests. Thread-safe.
class RateLimiter {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  // Counts a request, unless it is one too many. A rate of 0 is no limit.
  bool take(const std::string& account, int per_second, Instant now);

 private:
  struct Bucket {
    double tokens = 0;
    Instant filled_at;
  };

  std::mutex mutex_;
  std::unordered_map<std::string, Bucket> buckets_;
};

}  // namespace berth::server
