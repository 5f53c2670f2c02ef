#include "client/sold_terms.h"

#include <algorithm>

#include "client/api_client.h"

namespace berth::client {
namespace {

Result<SoldTerms> read_terms(const Json& seen) {
  SoldTerms terms{.highest_rate = BERTH_TRY(parse_money(seen["rate"].text()))};
  for (const Json& lot : seen["rates"].items())
    terms.highest_rate = std::max(terms.highest_rate, BERTH_TRY(parse_money(lot["rate"].text())));
  if (!seen["terminate_at"].is_null()) {
    const Time end = BERTH_TRY(parse_time(seen["end"].text()));
    terms.terminate_before = end - BERTH_TRY(parse_time(seen["terminate_at"].text()));
  }
  return terms;
}

}  // namespace

Outcome<SoldTerms> sold_terms(const Client& client, const std::string& reservation_id) {
  const Json seen = BERTH_TRY(ApiClient(client).get("/v1/reservations/" + path_segment(reservation_id)));
  const Result<SoldTerms> terms = read_terms(seen);
  if (terms) return *terms;
  return Failure{Failure::Kind::unreachable, "",
                 fmt::format("the terms of {} are unreadable: {}", reservation_id, terms.error().message)};
}

}  // namespace berth::client
