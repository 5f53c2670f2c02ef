#include "ledger/products/block/block_clock.h"

#include <algorithm>

#include "ledger/engine/checks.h"
#include "ledger/placement/footprint.h"
#include "ledger/products/dates.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

constexpr Duration kHalfHour = 30 * kMinute;

// How far a client's idea of now may be ahead of the ledger's.
constexpr Duration kClockSkew = kMinute;

}  // namespace

BlockClock::BlockClock(const State& state) : state_(state), zone_(zone_of(state.policy())) {}

Time BlockClock::boundary_from(Time time) const {
  if (!sells_hours()) return round_up(time, kDay, state_.policy().block_boundary);
  const auto next_hour = [&](Time from) { return round_up(from, kHour, -zone_.offset_at(from) % kHour); };
  // Twice, since a clock change of half an hour may come in between.
  return next_hour(next_hour(time));
}

Time BlockClock::boundary_before(Time time) const {
  const Duration step = state_.policy().block_step;
  const Time previous = boundary_from(time - step);
  return previous < time ? previous : boundary_from(time - 2 * step);
}

Time BlockClock::soonest() const {
  if (sells_hours()) return boundary_from(state_.now());
  return round_up(state_.now() + std::max(kHalfHour, reclaim_lead(state_.policy())), kHalfHour);
}

Time BlockClock::next_start(Time start, Time not_before) const {
  return boundary_from(std::max(start + kSecond, std::min(not_before, horizon() + kSecond)));
}

Decision<Time> BlockClock::sold_start(Time asked) const {
  const Time now = state_.now();
  if (asked < now - kStartGrace)
    return refuse(Code::invalid_value, "The start, {}, has passed: it is now {}.", text(asked), text(now));
  if (asked > horizon()) {
    return refuse(Code::invalid_value,
                  "The start, {}, is too far ahead: blocks are sold for starts until {}.", text(asked),
                  text(horizon()));
  }
  const Time next = boundary_from(std::max(asked, soonest()));
  if (asked == next) return asked;
  if (!sells_hours()) {
    if (asked == soonest()) return asked;
    return refuse(Code::invalid_value,
                  "A block cannot start at {}: this fleet sells whole days, and the next begins at {}.",
                  text(asked), text(next));
  }
  if (asked <= now + kClockSkew) return now;
  return refuse(Code::invalid_value,
                "A block cannot start at {}: it starts now or on the hour, such as at {}.", text(asked),
                text(next));
}

Decision<Time> BlockClock::days_later(Time start, int days) const {
  if (!sells_hours()) return start + days * kDay;
  const Result<Time> later = zone_.add_days(start, days);
  if (later) return *later;
  return refuse(Code::invalid_value, "One of the dates falls on a clock change: {}.", later.error().message);
}

Time BlockClock::end_of_day(Time time) const {
  if (!sells_hours()) return boundary_after(time);
  // The middle of the next day, however long a clock change makes this one.
  return zone_.start_of_day(zone_.start_of_day(time) + kDay + kDay / 2);
}

Decision<> check_block_length(const Policy& policy, Duration length) {
  const bool whole =
      length % policy.block_step == Duration::zero() && length > Duration::zero() && length <= kLongestBlock;
  const bool hourly = policy.block_step == kHour;
  const auto days = length / kDay;
  if (whole && (hourly || policy.any_block_days || days <= 14 || days % 7 == 0)) return {};
  const char* sold = policy.any_block_days ? "whole days" : "1 to 14 whole days, or whole weeks";
  const bool in_hours = length % kHour == Duration::zero();
  return refuse(Code::invalid_value, "A block cannot last {}. It lasts {} up to {} days.",
                in_hours ? fmt::format("{} hours", length / kHour) : format_duration(length),
                hourly ? "whole hours" : sold, kLongestBlock / kDay);
}

Decision<> check_block_span(const Policy& policy, Span span) {
  if (span.length() <= kLongestBlock) return check_booking_length(policy, span);
  return refuse(Code::invalid_value, "A block cannot last longer than {} days.", kLongestBlock / kDay);
}

Decision<> check_whole_length(const Policy& policy, Duration length) {
  BERTH_TRY(check_block_length(policy, length));
  if (policy.block_step == kHour && length <= policy.terminate_before) {
    return refuse(Code::invalid_value, "A block must last over {}, since its work is ended that long early.",
                  format_duration(policy.terminate_before));
  }
  return check_block_span(policy, {Time{}, Time{} + length});
}

}  // namespace berth::ledger
