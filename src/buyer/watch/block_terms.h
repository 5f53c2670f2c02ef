#pragma once

#include "base/core/time_zone.h"
#include "buyer/finder/reservations.h"
#include "buyer/launch/timetable.h"

// What an alert must ask about a block, beyond what a listing shows.
namespace berth::buyer {

struct BlockTerms {
  Timetable timetable;  // it has a `terminate_at`
  Time cutoff{};        // from then on it cannot be extended
  int step_hours = 24;  // the shortest extension
  TimeZone zone;        // the seller's
};

// The block must have an end. On AWS, which publishes its rules, this makes no call.
client::Outcome<BlockTerms> block_terms(const client::Client& client, const providers::Clock& clock,
                                        const ListedReservation& block);

// The extensions that would take a block past its present end.
struct ExtensionPayments {
  int begun = 0;
  int failed = 0;  // of those

  bool is_under_way() const { return begun > failed; }
};

client::Outcome<ExtensionPayments> extension_payments(providers::Provider& provider,
                                                      const client::Reservation& block);

struct ExtensionQuote {
  enum class State : std::uint8_t {
    on_sale,
    not_on_sale,
    bought,  // and the block's end has yet to move
    too_late,
    owner_only,
    unknown,
  };

  State state = State::unknown;
  client::BlockOffering offering;  // if it is on sale, the cheapest
  client::Failure failure;         // if it is unknown
};

// `on_sale`, `not_on_sale` or `unknown`. Spends one of AWS's searches, and only if that needs no wait.
ExtensionQuote quote_extension(providers::Provider& provider, const client::Reservation& block, int hours);

}  // namespace berth::buyer
