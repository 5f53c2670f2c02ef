#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "server/auth/call.h"

namespace berth::server::rest {

// The HELP and TYPE lines that begin a family of Prometheus metrics.
std::string metric_heading(std::string_view name, std::string_view type, std::string_view help);

// How many requests were answered, how, and how quickly. Thread-safe.
class RequestCounts {
 public:
  void count(const AnsweredCall& outcome);

  // In Prometheus's text format.
  std::string format() const;

 private:
  static constexpr std::array kBucketMicroseconds{500,    1000,    2500,    5000,    10'000,    25'000,
                                                  50'000, 100'000, 250'000, 500'000, 1'000'000, 5'000'000};

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::uint64_t> answers_;  // by operation and error code
  std::array<std::uint64_t, kBucketMicroseconds.size() + 1> buckets_{};   // the last has no bound
  std::int64_t microseconds_ = 0;
};

}  // namespace berth::server::rest
