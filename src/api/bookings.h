#pragma once

// Blocks that the server finds and buys in one step, their repeats, and changes of mind.

#include "api/reservations.h"

namespace berth::api {

BERTH_ENUM(Repeat, day, week)
BERTH_ENUM(AlternativeKind, earlier, later, scattered, larger, smaller)

inline constexpr std::int64_t kMostBookingSeconds = 366 * 86'400;

// Give `gpus`, or else `instance_type`.
struct BookingQuery {
  Omittable<int> gpus;        // The least, in all. The server picks the type and the count.
  std::string accelerator;    // With `gpus`: the model, in any letter case. By default any GPU.
  std::string instance_type;  // Instead of `gpus`.
  Omittable<int> count;       // With `instance_type`. By default 1.
  std::string region;         // By default any.
  std::string zone;           // By default any.
  // By default the soonest that fits. On a fleet that sells hours, now or up to 5 minutes ago means at once.
  std::optional<Time> start;
  std::int64_t seconds = 0;   // The length: a whole number of the catalog's `block_step_seconds`.
  Omittable<Repeat> every;    // Repeats it at the same local time. Needs `start` and `until`.
  std::optional<Time> until;  // Every date starts before this.
  // Books whole nodes that this cluster can get, and hands them to it.
  Omittable<std::string> cluster;
  static constexpr std::array kRules{required("seconds", 1, kMostBookingSeconds)};
};
BERTH_REQUEST(BookingQuery, gpus, accelerator, instance_type, count, region, zone, start, seconds, every,
              until, cluster)

// From `gpus` to `until`, and `cluster`, as in the query for a quote. It buys every date or none.
struct NewBooking {
  Omittable<int> gpus;
  std::string accelerator;
  std::string instance_type;
  Omittable<int> count;
  std::string region;
  std::string zone;
  std::optional<Time> start;
  std::int64_t seconds = 0;
  Omittable<Repeat> every;
  std::optional<Time> until;
  Omittable<Money> max_total;  // Of all dates. A higher price is refused, not charged.
  Tags tags;
  bool dry_run = false;
  Omittable<std::string> cluster;
  static constexpr std::array kRules{required("seconds", 1, kMostBookingSeconds)};
};
BERTH_REQUEST(NewBooking, gpus, accelerator, instance_type, count, region, zone, start, seconds, every, until,
              max_total, tags, dry_run, cluster)

struct BookingDate {
  Time start;
  Time end;
  Time terminate_at;  // When its instances are ended.
  Money fee;
  bool fits = false;
};
BERTH_REPLY(BookingDate, start, end, terminate_at, fee, fits)

// A booking that would fit, with every one of its dates: `earlier` and `later` are the nearest starts,
// `scattered` has the GPUs in more instances, `larger` is of another type that has enough, and `smaller` has
// fewer.
struct BookingAlternative {
  NameOf<AlternativeKind> kind;
  std::string instance_type;
  std::string zone;
  int count = 0;
  int gpus = 0;  // In all.
  Time start;    // Of its first date, as is the end.
  Time end;
  MoneySum total;
};
BERTH_REPLY(BookingAlternative, kind, instance_type, zone, count, gpus, start, end, total)

// What the same request would buy now. If it does not fit, the choice that came nearest.
struct BookingQuote {
  std::string instance_type;
  std::string region;
  std::string zone;
  std::string accelerator;
  int count = 0;
  int gpus = 0;                    // In all; more than were asked for if no size is exact.
  std::vector<BookingDate> dates;  // One, unless it repeats.
  MoneySum total;
  bool fits = false;  // Every date does, within the quotas and budgets.
  // If it does not fit, the error code of buying it: InsufficientInstanceCapacity, InstanceLimitExceeded or
  // BudgetExceeded.
  std::optional<std::string> code;
  std::optional<std::string> reason;  // The same in sentences, with the dates but not the alternatives.
  std::vector<BookingAlternative> alternatives;  // Empty if it fits.
  std::optional<ChangeTerms> change_terms;       // Of its first date. Null if it would be final.
};
BERTH_REPLY(BookingQuote, instance_type, region, zone, accelerator, count, gpus, dates, total, fits, code,
            reason, alternatives, change_terms)

struct Booking {
  std::vector<Reservation> reservations;  // The blocks, in order of start.
};
BERTH_REPLY(Booking, reservations)

using BookingOrDryRun = OrDryRun<Booking>;

// What is left out stays as it is. The block keeps its id, its zone and its type of node.
struct BlockChangeQuery {
  std::optional<Time> start;        // Only until it has begun. By itself it keeps the length.
  Omittable<std::int64_t> seconds;  // The whole new length, from its start.
  Omittable<int> gpus;              // The least, in all. The server picks the size and the count.
  static constexpr std::array kRules{between("seconds", 1, kMostBookingSeconds)};
};
BERTH_REQUEST(BlockChangeQuery, start, seconds, gpus)

// From `start` to `gpus`, as in the query for a quote.
struct BlockChange {
  std::optional<Time> start;
  Omittable<std::int64_t> seconds;
  Omittable<int> gpus;
  Omittable<Money> max_total;  // Refused if the fee, less the refund, is higher. Give 0 for a negative total.
  bool dry_run = false;
  static constexpr std::array kRules{between("seconds", 1, kMostBookingSeconds)};
};
BERTH_REQUEST(BlockChange, start, seconds, gpus, max_total, dry_run)

// The block as it would be. A change that its terms forbid is an error; one that lacks room does not fit.
struct ChangeQuote {
  std::string instance_type;
  int count = 0;
  int gpus = 0;  // In all.
  Time start;
  Time end;
  Time terminate_at;
  Money fee;      // For the time and GPUs that it gains.
  Money refund;   // For those that it gives back.
  Money forfeit;  // What was paid for those, and is not refunded.
  Money total;    // The fee less the refund, so it may be negative.
  bool fits = false;
  std::optional<std::string> code;  // These two as in the quote for a booking.
  std::optional<std::string> reason;
};
BERTH_REPLY(ChangeQuote, instance_type, count, gpus, start, end, terminate_at, fee, refund, forfeit, total,
            fits, code, reason)

struct CancellationQuery {
  bool series = false;  // As when cancelling.
};
BERTH_REQUEST(CancellationQuery, series)

struct CancelledDate {
  std::string reservation_id;
  Time start;
  std::optional<Time> end;
  int used = 0;  // Slots in use. A block's instances get two minutes' notice.
  Money refund;
  Money forfeit;  // What was paid for time to come, and is not refunded.
};
BERTH_REPLY(CancelledDate, reservation_id, start, end, used, refund, forfeit)

// What cancelling now would end. It is an error wherever cancelling would be.
struct CancellationQuote {
  std::vector<CancelledDate> dates;  // In order of start.
  MoneySum refund;
  MoneySum forfeit;
};
BERTH_REPLY(CancellationQuote, dates, refund, forfeit)

inline constexpr Operation<BookingQuery, BookingQuote> kQuoteBooking{"GET", "/v1/booking-quote",
                                                                     "quoteBooking"};
inline constexpr Operation<NewBooking, BookingOrDryRun> kBook{"POST", "/v1/bookings", "book"};
inline constexpr Operation<BlockChangeQuery, ChangeQuote> kQuoteChange{
    "GET", "/v1/reservations/{id}/change-quote", "quoteChange"};
inline constexpr Operation<BlockChange, ReservationOrDryRun> kChangeBlock{
    "POST", "/v1/reservations/{id}/changes", "changeBlock"};
inline constexpr Operation<CancellationQuery, CancellationQuote> kQuoteCancellation{
    "GET", "/v1/reservations/{id}/cancellation-quote", "quoteCancellation"};

}  // namespace berth::api
