#pragma once

#include <optional>
#include <string>

#include "base/core/money.h"
#include "base/core/time.h"
#include "berth/client.h"

namespace berth::client {

// What a Berth server fixed when it sold a reservation. Its prices and policy may have changed since.
struct SoldTerms {
  Money highest_rate;  // slots that were added later may have rates of their own
  std::optional<Duration> terminate_before;
};

Outcome<SoldTerms> sold_terms(const Client& client, const std::string& reservation_id);

}  // namespace berth::client
