#pragma once

#include <chrono>

#include "net/aws/api_error.h"
#include "net/http/client.h"

namespace berth::aws {

enum class Retry {
  kNever,      // Asking again would get the same answer.
  kThrottled,  // Refused unread, so even a purchase may be sent again.
  kUnsent,     // Never left this machine, so even a purchase may be sent again.
  kTransient,  // May have been carried out: send again only what is safe to repeat.
};

// A lack of capacity is kNever, although EC2 gives it status 500: it is an answer.
Retry classify(const ApiError& error);
Retry classify(const http::TransportError& failure);

// Exponential back-off with jitter.
struct Backoff {
  std::chrono::milliseconds first{200};
  std::chrono::milliseconds longest{20'000};

  // The wait after `failures` (1 or more) in a row: between a half and the whole of first, 2 x first,
  // 4 x first, ... longest. `jitter`, from 0 to 1, says where; without it, chance does.
  std::chrono::milliseconds delay(int failures, double jitter) const;
  std::chrono::milliseconds delay(int failures) const;
};

}  // namespace berth::aws
