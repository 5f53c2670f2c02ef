#include "server/rest/request_counts.h"

#include <algorithm>

#include "base/core/result.h"

namespace berth::server::rest {

std::string metric_heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void RequestCounts::count(const AnsweredCall& outcome) {
  const auto bucket = std::ranges::lower_bound(kBucketMicroseconds, outcome.elapsed.count());
  const std::scoped_lock lock(mutex_);
  ++answers_[{std::string(outcome.operation), std::string(outcome.error_code)}];
  ++buckets_.at(static_cast<std::size_t>(bucket - kBucketMicroseconds.begin()));
  microseconds_ += outcome.elapsed.count();
}

std::string RequestCounts::format() const {
  const std::scoped_lock lock(mutex_);
  std::string text =
      metric_heading("berth_requests_total", "counter", "Requests answered. A success has no error.");
  for (const auto& [key, count] : answers_) {
    text += fmt::format("berth_requests_total{{operation=\"{}\",error=\"{}\"}} {}\n", key.first, key.second,
                        count);
  }
  constexpr std::string_view kName = "berth_request_duration_seconds";
  text += metric_heading(kName, "histogram", "From a request's arrival to its answer.");
  std::uint64_t total = 0;
  for (std::size_t index = 0; index < buckets_.size(); ++index) {
    total += buckets_.at(index);
    const std::string bound =
        index < kBucketMicroseconds.size() ? fmt::format("{}", kBucketMicroseconds.at(index) / 1e6) : "+Inf";
    text += fmt::format("{}_bucket{{le=\"{}\"}} {}\n", kName, bound, total);
  }
  return text +
         fmt::format("{0}_sum {1}\n{0}_count {2}\n", kName, static_cast<double>(microseconds_) / 1e6, total);
}

}  // namespace berth::server::rest
