#include "cli/shared/holders_rate.h"

#include <algorithm>

#include "base/core/text.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"

namespace berth::cli {

std::optional<Money> note_holders_rate(const buyer::Belongings& held, const std::string& booking_id) {
  const auto booking = std::ranges::find(held.bookings, booking_id, &api::Reservation::id);
  if (booking == held.bookings.end()) return std::nullopt;
  const auto guest = std::ranges::find(booking->guests, held.account_id, &api::Guest::account_id);
  if (guest == booking->guests.end()) return std::nullopt;
  if (guest->rate > Money())
    note(fmt::format("The holder of {} charges you {} an hour.", booking_id, dollars(guest->rate)));
  return guest->rate;
}

}  // namespace berth::cli
