#include "buyer/watch/alerts.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace berth::buyer {
namespace {

using QuoteState = ExtensionQuote::State;

constexpr std::size_t kAlertsAtOnce = 20;
constexpr Duration kTryAgainAfter = kMinute;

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

bool BlockAlerts::Block::has_open_quote() const {
  return quote && (quote->state == QuoteState::bought ||
                   (quote->state == QuoteState::unknown && may_pass(quote->failure)));
}

Duration BlockAlerts::update(const std::vector<Sighting<ListedReservation>>& sightings,
                             Duration poll_length) {
  follow(sightings);
  slow_regions_.clear();
  for (auto& [id, block] : blocks_) {
    read_terms(block);
    if (!block.terms) continue;
    raise_notices(block, poll_length);
    read_quote(block);
  }
  for (std::size_t listener = 0; listener < listeners_.size(); ++listener) tell(listener);
  Duration wait = all_heard() ? kLongestLead : kTryAgainAfter;
  for (const auto& [id, block] : blocks_) wait = std::min(wait, time_to_next(block, poll_length));
  return wait;
}

bool BlockAlerts::all_heard() const {
  for (const auto& [id, block] : blocks_) {
    for (const auto& [moment, notice] : block.notices) {
      if (notice.heard_by.size() < listeners_.size()) return false;
    }
  }
  return true;
}

void BlockAlerts::follow(const std::vector<Sighting<ListedReservation>>& sightings) {
  std::map<std::string, Block> before = std::exchange(blocks_, {});
  for (const Sighting<ListedReservation>& seen : sightings) {
    if (!can_be_alerted(seen.record)) continue;
    const client::Reservation& listed = seen.record.reservation;
    Block& block = blocks_[listed.id] = std::move(before[listed.id]);
    if (block.seen.record.reservation.end != listed.end) block.terms.reset();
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

void BlockAlerts::raise_notices(Block& block, Duration early) const {
  const Time now = block.now(clock_);
  for (const auto& [moment, leads] : leads_) {
    const Time at = block.time_of(moment);
    const Time lapses = moment == Moment::start ? at : block.seen.record.reservation.end.value();
    const auto old = block.notices.find(moment);
    if (old != block.notices.end() && (old->second.at != at || now >= lapses)) block.notices.erase(old);
    const auto shortest_due = leads.lower_bound(at - now - early);
    if (now >= lapses || shortest_due == leads.end()) continue;
    if (block.notices.contains(moment) && block.notices.at(moment).lead <= *shortest_due) continue;
    block.notices[moment] = {at, *shortest_due};
    if (moment != Moment::start) block.quote.reset();
  }
}

// One quote serves every try at telling of a notice. If a price comes late, or an extension's payment fails,
// the alert is told again.
void BlockAlerts::read_quote(Block& block) {
  const bool was_open = block.has_open_quote();
  if (!block.notices.contains(Moment::cutoff) && !block.notices.contains(Moment::end)) {
    block.quote.reset();
  } else if (block.now(clock_) >= block.terms->cutoff) {
    block.quote = {QuoteState::too_late};
  } else if (block.seen.record.usability.has(client::Caveat::Kind::shared)) {
    block.quote = {QuoteState::owner_only};
  } else if (!block.quote || was_open) {
    block.quote = ask_for_quote(block);
    if (!was_open || block.has_open_quote() || block.quote->state == QuoteState::unknown) return;
    block.notices.at(block.notices.contains(Moment::end) ? Moment::end : Moment::cutoff).heard_by.clear();
  }
}

// Alerts wait for their quotes, so a region may time out once in a poll, and not once for each block.
ExtensionQuote BlockAlerts::ask_for_quote(const Block& block) {
  using enum client::Failure::Kind;
  const std::string& region = block.seen.record.reservation.region;
  if (!block.seen.is_fresh || slow_regions_.contains(region))
    return {.failure = {unreachable, "", "its region did not answer"}};
  ExtensionQuote quote = seller_.quote(block.seen.record, block.terms->step_hours);
  if (quote.failure.kind == timed_out) slow_regions_.insert(region);
  return quote;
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
    for (auto& [moment, notice] : block.notices) {
      if (!block.terms || notice.heard_by.contains(listener)) continue;
      alerts.push_back({moment, notice.at, block.now(clock_), block.seen.record, block.seen.is_fresh,
                        *block.terms, moment == Moment::start ? std::nullopt : block.quote});
      notices.push_back(&notice);
      if (alerts.size() == kAlertsAtOnce && !deliver()) return;
    }
  }
  deliver();
}

Duration BlockAlerts::time_to_next(const Block& block, Duration early) const {
  if (!block.terms) return kTryAgainAfter;
  Duration wait = block.has_open_quote() ? kTryAgainAfter : kLongestLead;
  if (!block.terms->timetable.clock_lead) return wait;  // Waiting does not move a sandbox's clock.
  const Time now = block.now(clock_);
  for (const auto& [moment, leads] : leads_) {
    const auto told = block.notices.find(moment);
    const auto past_untold = told == block.notices.end() ? leads.end() : leads.find(told->second.lead);
    const Time at = block.time_of(moment);
    if (past_untold != leads.begin() && now < at)
      wait = std::min(wait, at - *std::prev(past_untold) - early - now);
  }
  return std::max(wait, kSecond);
}

}  // namespace berth::buyer
