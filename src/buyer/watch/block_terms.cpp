#include "buyer/watch/block_terms.h"

#include <algorithm>

#include "api/market.h"

namespace berth::buyer {
namespace {

constexpr Duration kAwsCutoff = kHour;  // before a block's end

}  // namespace

client::Outcome<BlockTerms> block_terms(const client::Client& client, const providers::Clock& clock,
                                        const ListedReservation& block) {
  const Time end = block.reservation.end.value();
  if (!BERTH_TRY(providers::open(client))->capabilities().has_json_api) {
    return BlockTerms{.timetable = {.terminate_at = block.usability.terminate_at.value_or(end),
                                    .seen_at = clock.now(),
                                    .clock_lead = Duration()},
                      .cutoff = end - kAwsCutoff};
  }
  const client::ApiClient server(client);
  const api::Catalog catalog = BERTH_TRY(server.call(api::kGetCatalog));
  BlockTerms terms{.timetable = BERTH_TRY(reservation_timetable(server, clock, block.reservation.id))};
  terms.timetable.terminate_at = terms.timetable.terminate_at.value_or(end);
  terms.cutoff = terms.timetable.warn_at.value_or(end);
  if (Duration(catalog.block_step_seconds) == kHour) terms.step_hours = 1;
  // A time is shown with its offset, so UTC will do where the fleet's zone is not installed.
  terms.zone = TimeZone::named(catalog.time_zone).value_or(TimeZone());
  return terms;
}

client::Outcome<ExtensionPayments> extension_payments(providers::Provider& provider,
                                                      const client::Reservation& block) {
  const auto history = BERTH_TRY(provider.extension_history(block.region, block.id));
  // Where reads do not lag, an extension that outlasts its block is time that was given back.
  const bool reads_lag = provider.capabilities().read_lag > Duration();
  ExtensionPayments payments;
  for (const client::BlockExtension& extension : history) {
    if (extension.end && extension.end <= block.end) continue;
    const client::Payment payment = client::payment_of(extension);
    if (payment != client::Payment::succeeded || (reads_lag && extension.end)) ++payments.begun;
    if (payment == client::Payment::failed) ++payments.failed;
  }
  return payments;
}

ExtensionQuote quote_extension(providers::Provider& provider, const client::Reservation& block, int hours) {
  using enum ExtensionQuote::State;
  const auto offerings =
      provider.extension_offerings(block.region, block.id, hours, client::SearchPriority::if_spare);
  if (!offerings) return {.state = unknown, .failure = offerings.error()};
  if (offerings->empty()) return {not_on_sale};
  return {on_sale, std::ranges::min(*offerings, {}, &client::BlockOffering::upfront_fee_micros)};
}

}  // namespace berth::buyer
