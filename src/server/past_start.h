#pragma once

#include <chrono>
#include <optional>

#include "net/aws/api_error.h"
#include "service/writer/work.h"

namespace berth::server {

// The ledger takes a start that has passed to mean now, which is right for a client that sends the time, or
// today's date, a little late. Anything older is a mistake, such as last year for next, that would bill at
// once. A client's "now" is the real time, which a sandbox's clock may be far ahead of.
inline aws::ApiResult<> check_start(const service::Work& work, std::optional<Time> start) {
  const Time now = work.state().now();
  if (!start || *start > now - kDay || std::chrono::abs(*start - work.real_time()) < kDay) return {};
  return tl::unexpected(aws::ApiError{
      "InvalidParameterValue",
      fmt::format("The start date, {}, is in the past: it is now {}. Leave it out to start at once.",
                  format_time(*start), format_time(now)),
      400});
}

}  // namespace berth::server
