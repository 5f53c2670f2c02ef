#include "buyer/watch/alerts.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace berth::buyer {
namespace {

using QuoteState = ExtensionQuote::State;

constexpr std::size_t kAlertsAtOnce = 20;
constexpr Duration kTryAgainAfter = kMinute;
// A stale read may show an old end again, or miss a block. This is far longer than reads lag.
constexpr Duration kRememberFor = kHour;

bool can_be_alerted(const ListedReservation& listed) {
  const client::Reservation& r = listed.reservation;
  const client::Phase phase = listed.usability.phase;
  return r.is_block && r.start && r.end && phase != client::Phase::ended && phase != client::Phase::failed;
}

}  // namespace

Time BlockAlerts::Block::time_of(Moment moment) const {
  if (moment == Moment::start) return seen.record.reservation.start.value();
  return moment == Moment::cutoff ? terms->cutoff : terms->timetable.terminate_at.value();
}

BlockAlerts::Notice* BlockAlerts::Block::latest_of_ending() const {
  Notice* latest = nullptr;
  for (const auto& [moment, notice] : due) {
    if (moment == Moment::start) continue;
    if (latest == nullptr || notice->at - notice->lead >= latest->at - latest->lead) latest = notice;
  }
  return latest;
}

std::optional<QuoteState> BlockAlerts::Block::plain_state(const providers::Clock& clock) const {
  if (payments.is_under_way()) return QuoteState::bought;
  if (now(clock) >= terms->cutoff) return QuoteState::too_late;
  if (is_shared()) return QuoteState::owner_only;
  return std::nullopt;
}

ExtensionQuote BlockAlerts::Block::quote(const providers::Clock& clock) const {
  const std::optional<QuoteState> state = plain_state(clock);
  return state ? ExtensionQuote{*state} : price.value_or(ExtensionQuote());
}

bool BlockAlerts::Block::lacks_price(const providers::Clock& clock) const {
  return !plain_state(clock) && (!price || (price->state == QuoteState::unknown && may_pass(price->failure)));
}

Duration BlockAlerts::update(const std::vector<Sighting<ListedReservation>>& sightings,
                             Duration poll_length) {
  forget_old_notices();
  follow(sightings);
  slow_regions_.clear();
  for (auto& [id, block] : blocks_) {
    read_terms(block);
    if (!block.terms) continue;
    raise_notices(block, poll_length);
    if (Notice* notice = block.latest_of_ending()) {
      if (!block.is_shared()) read_extension(block);
      renew_if_news(block, *notice);
    }
  }
  for (std::size_t listener = 0; listener < listeners_.size(); ++listener) tell(listener);
  Duration wait = all_heard() ? kLongestLead : kTryAgainAfter;
  for (const auto& [id, block] : blocks_) wait = std::min(wait, time_to_next(block, poll_length));
  return wait;
}

bool BlockAlerts::all_heard() const {
  for (const auto& [id, block] : blocks_) {
    for (const auto& [moment, notice] : block.due) {
      if (notice->heard_by.size() < listeners_.size()) return false;
    }
  }
  return true;
}

void BlockAlerts::forget_old_notices() {
  const Time now = clock_.now();
  for (auto& [id, block] : blocks_) {
    for (const auto& [moment, notice] : std::exchange(block.due, {})) notice->kept_until = now + kRememberFor;
  }
  std::erase_if(notices_, [&](const auto& entry) { return entry.second.kept_until < now; });
}

void BlockAlerts::follow(const std::vector<Sighting<ListedReservation>>& sightings) {
  std::map<std::string, Block> before = std::exchange(blocks_, {});
  for (const Sighting<ListedReservation>& seen : sightings) {
    if (!can_be_alerted(seen.record)) continue;
    const client::Reservation& listed = seen.record.reservation;
    Block& block = blocks_[listed.id] = std::move(before[listed.id]);
    if (block.seen.record.reservation.end != listed.end) block = {.lacked_terms = block.lacked_terms};
    block.seen = seen;
  }
}

// Terms change only with the block's end. But a sandbox's time comes with them, and must be asked each time.
void BlockAlerts::read_terms(Block& block) const {
  if (!block.seen.is_fresh || (block.terms && block.terms->timetable.clock_lead)) return;
  client::Outcome<BlockTerms> terms = seller_.terms(block.seen.record);
  if (terms) {
    block.terms = *std::move(terms);
  } else if (!block.terms && !std::exchange(block.lacked_terms, true)) {
    seller_.on_no_terms(block.seen.record, terms.error());
  }
}

void BlockAlerts::raise_notices(Block& block, Duration early) {
  const client::Reservation& listed = block.seen.record.reservation;
  const Time now = block.now(clock_);
  for (const auto& [moment, leads] : leads_) {
    const Time at = block.time_of(moment);
    if (now >= (moment == Moment::start ? at : listed.end.value())) continue;
    const std::tuple key(listed.id, moment, at);
    const auto shortest_due = leads.lower_bound(at - now - early);
    if (shortest_due != leads.end() && (!notices_.contains(key) || notices_.at(key).lead > *shortest_due)) {
      notices_[key] = {at, *shortest_due};
      if (moment != Moment::start) block.price.reset();
    }
    if (notices_.contains(key)) block.due[moment] = &notices_.at(key);
  }
}

// Payments cost no search, and are read at every poll. One price serves every try at telling of a notice.
// Alerts wait for both, so a region may time out once in a poll, and not once for each block.
void BlockAlerts::read_extension(Block& block) {
  using enum client::Failure::Kind;
  const std::string& region = block.seen.record.reservation.region;
  client::Outcome<ExtensionPayments> payments = client::Failure{unreachable, "", "its region did not answer"};
  if (block.seen.is_fresh && !slow_regions_.contains(region)) payments = seller_.payments(block.seen.record);
  if (payments) {
    if (payments->failed > block.payments.failed) block.price.reset();
    block.payments = {std::max(block.payments.begun, payments->begun),
                      std::max(block.payments.failed, payments->failed)};
  } else if (payments.error().kind == timed_out) {
    slow_regions_.insert(region);
  }
  if (!block.lacks_price(clock_)) return;
  block.price = payments ? seller_.quote(block.seen.record, block.terms->step_hours)
                         : ExtensionQuote{.failure = payments.error()};
  if (block.price->failure.kind == timed_out) slow_regions_.insert(region);
}

void BlockAlerts::renew_if_news(const Block& block, Notice& notice) const {
  using enum QuoteState;
  const QuoteState state = block.quote(clock_).state;
  const bool has_answer = state == on_sale || state == not_on_sale || state == bought;
  if (block.payments.failed <= notice.failed_payments && (notice.has_answer || !has_answer)) return;
  notice = {.at = notice.at,
            .lead = notice.lead,
            .has_answer = has_answer,
            .failed_payments = std::max(notice.failed_payments, block.payments.failed)};
}

void BlockAlerts::tell(std::size_t listener) {
  std::vector<BlockAlert> alerts;
  std::vector<Notice*> notices;
  const auto deliver = [&] {
    if (!alerts.empty() && !listeners_[listener](std::exchange(alerts, {}))) return false;
    for (Notice* notice : std::exchange(notices, {})) notice->heard_by.insert(listener);
    return true;
  };
  for (auto& [id, block] : blocks_) {
    for (const auto& [moment, notice] : block.due) {
      if (notice->heard_by.contains(listener)) continue;
      alerts.push_back({moment, notice->at, block.now(clock_), block.seen.record, block.seen.is_fresh,
                        *block.terms,
                        moment == Moment::start ? std::nullopt : std::optional(block.quote(clock_)),
                        block.payments.failed});
      notices.push_back(notice);
      if (alerts.size() == kAlertsAtOnce && !deliver()) return;
    }
  }
  deliver();
}

Duration BlockAlerts::time_to_next(const Block& block, Duration early) const {
  if (!block.terms) return kTryAgainAfter;
  const bool awaits_news =
      block.latest_of_ending() != nullptr && (block.payments.is_under_way() || block.lacks_price(clock_));
  Duration wait = awaits_news ? kTryAgainAfter : kLongestLead;
  if (!block.terms->timetable.clock_lead) return wait;  // Waiting does not move a sandbox's clock.
  const Time now = block.now(clock_);
  for (const auto& [moment, leads] : leads_) {
    const auto told = block.due.find(moment);
    const auto past_untold = told == block.due.end() ? leads.end() : leads.find(told->second->lead);
    const Time at = block.time_of(moment);
    if (past_untold != leads.begin() && now < at)
      wait = std::min(wait, at - *std::prev(past_untold) - early - now);
  }
  return std::max(wait, kSecond);
}

}  // namespace berth::buyer
