#pragma once

// What a booking, a change or a cancellation would come to. Each is tried for real and then undone, so a
// quote cannot disagree with its command. Ask through Ledger::preview(), which does the undoing.

#include <optional>
#include <string>
#include <vector>

#include "ledger/billing/metering.h"
#include "ledger/model/commands.h"
#include "ledger/products/block/choices.h"

namespace berth::ledger {

struct QuotedDate {
  Span span;
  Money fee;
  std::optional<Refusal> refusal;  // for want of room, of quota or of budget
};

// One choice, on every date of a booking.
struct BookingPlan {
  Choice choice;
  std::vector<QuotedDate> dates;

  MoneySum total() const;
  int misfits() const;
};

struct Alternative {
  enum class Kind : std::uint8_t { earlier, later, scattered, larger, smaller };
  Kind kind{};
  BookingPlan plan;
};

struct BookingQuote {
  BookingPlan plan;
  std::optional<Refusal> refusal;  // if any date does not fit
  std::vector<Alternative> alternatives;
};

// A booking that could never be made is refused. One that lacks room or quota is quoted.
Decision<BookingQuote> quote_for(Transaction& tx, const BookBlocks& command);

struct ChangeQuote {
  Choice choice;
  Span span;
  Time terminate_at{};
  Money fee;
  GivenBack given_back;
  std::optional<Refusal> refusal;  // for want of room, of quota or of budget
};

Decision<ChangeQuote> quote_for(Transaction& tx, const ChangeBlock& command);

struct CancelledDate {
  ReservationId id;
  Span span;
  int used = 0;
  GivenBack given_back;
};

// In order of start.
Decision<std::vector<CancelledDate>> quote_for(Transaction& tx, const CancelReservation& command);

}  // namespace berth::ledger
