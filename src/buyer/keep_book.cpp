#include "buyer/keep_book.h"

#include <algorithm>
#include <set>

#include "os/clock.h"

namespace berth::buyer {
namespace {

constexpr Duration kLongestReadLag = 5 * kMinute;

}  // namespace

Result<Outcome<>> KeepBook::load(const std::vector<std::string>& regions) {
  KeepRecord record = BERTH_TRY(journal_.keep(market_.account(), terms_.name));
  changes_ = std::move(record.changes);
  regions_ = {record.regions.begin(), record.regions.end()};
  const Time now = os::wall_time();
  std::erase_if(changes_, [&](const KeepChange& change) {
    return change.confirmed ? market_.on_berth || now - change.sent > kLongestReadLag
                            : terms_.dry_run || now - change.sent > kReadsHaveSettled;
  });
  if (!changes_.empty() && !changes_.back().confirmed) {
    if (changes_.back().instance_type != terms_.instance_type) {
      return fail("{} has an unfinished change to its {}: choose another name", terms_.name,
                  changes_.back().instance_type);
    }
    Outcome<> repeated = BERTH_TRY(finish(changes_.size() - 1, true));
    if (!repeated && repeated.error().kind != Failure::Kind::refused) return repeated;
  }

  std::set<std::string> all = regions_;
  all.insert(regions.begin(), regions.end());
  Outcome<> read = read_holdings({all.begin(), all.end()});
  if (!read) return read;
  regions_.clear();
  for (const KeepChange& change : changes_) regions_.insert(change.region);
  for (const Holding& holding : holdings_) {
    if (holding.instance_type != terms_.instance_type) {
      return fail("{} already keeps {} in {}: choose another name", terms_.name, holding.instance_type,
                  holding.id);
    }
    regions_.insert(holding.region);
  }
  if (!terms_.dry_run && !std::ranges::equal(regions_, record.regions)) BERTH_TRY(save());
  return Outcome<>();
}

Outcome<> KeepBook::read_holdings(const std::vector<std::string>& regions) {
  const client::Filters tagged{{std::string("tag:") + kKeepTag, {terms_.name}}};
  const auto survey = BERTH_TRY(client::find_reservations(market_.client, {regions, tagged}));
  for (const client::RegionStatus& status : survey.regions) {
    if (status.failure) return *status.failure;
  }
  holdings_.clear();
  std::set<std::string> ended;
  for (const Reservation& r : survey.items) {
    if (tag_of(r, kKeepTag) != terms_.name || r.owner_id != market_.account_id || r.is_block) continue;
    const bool is_active = r.state == "active";
    if (is_active || r.state == "pending") {
      holdings_.push_back({r.id, r.instance_type, r.region, r.zone, r.size,
                           is_active ? r.total - r.available : 0, is_active});
    } else {
      ended.insert(r.id);
    }
  }
  for (const KeepChange& change : changes_) {
    if (!ended.contains(change.reservation_id)) take_in(change);
  }
  std::ranges::sort(holdings_, {}, &Holding::id);
  return {};
}

int KeepBook::count_in(const std::string& zone) const {
  int count = 0;
  for (const Holding& holding : holdings_) count += holding.zone == zone ? holding.count : 0;
  return count;
}

Result<Outcome<>> KeepBook::grow(const std::string& region, const std::string& zone, int more) {
  const auto roomy = std::ranges::find_if(holdings_, [&](const Holding& holding) {
    return holding.zone == zone && holding.can_change && holding.count + more <= kLargestReservation;
  });
  if (roomy == holdings_.end()) return make({.region = region, .zone = zone, .count = more});
  return make({.region = region, .zone = zone, .reservation_id = roomy->id, .count = roomy->count + more});
}

Result<Outcome<>> KeepBook::shrink(const Holding& holding, int count) {
  return make({.region = holding.region, .zone = holding.zone, .reservation_id = holding.id, .count = count});
}

Result<Outcome<>> KeepBook::make(KeepChange change) {
  change.instance_type = terms_.instance_type;
  change.targeted = terms_.targeted;
  if (terms_.dry_run) {
    if (change.reservation_id.empty()) change.reservation_id = "(new in " + change.zone + ")";
    take_in(change);
    return Outcome<>();
  }
  if (!changes_.empty() && !changes_.back().confirmed) {
    return Outcome<>(Failure{Failure::Kind::outcome_unknown, "", "the last change is not yet confirmed"});
  }
  change.token = new_token();
  change.sent = os::wall_time();
  regions_.insert(change.region);
  changes_.push_back(std::move(change));
  BERTH_TRY(save());
  return finish(changes_.size() - 1, false);
}

Result<Outcome<>> KeepBook::finish(std::size_t index, bool is_repeat) {
  KeepChange& change = changes_.at(index);
  const Outcome<std::string> id = send(change);
  if (id) {
    change.reservation_id = *id;
    change.confirmed = true;
    change.sent = os::wall_time();
    take_in(change);
    BERTH_TRY(save());
    return Outcome<>();
  }
  Failure failure = id.error();
  if (failure.code == "IdempotentParameterMismatch") failure.kind = Failure::Kind::outcome_unknown;
  const bool not_made =
      is_repeat ? failure.kind == Failure::Kind::refused : failure.kind != Failure::Kind::outcome_unknown;
  if (not_made) {
    changes_.pop_back();
    BERTH_TRY(save());
  }
  return Outcome<>(failure);
}

Outcome<std::string> KeepBook::send(const KeepChange& change) const {
  const client::Region region = market_.client.in(change.region);
  if (change.reservation_id.empty()) {
    return BERTH_TRY(region.create_reservation({.instance_type = change.instance_type,
                                                .zone = change.zone,
                                                .count = change.count,
                                                .targeted = change.targeted,
                                                .tags = {{kKeepTag, terms_.name}},
                                                .client_token = change.token}))
        .id;
  }
  BERTH_TRY(change.count == 0 ? region.cancel_reservation(change.reservation_id)
                              : region.modify_reservation({change.reservation_id, change.count}));
  return change.reservation_id;
}

void KeepBook::take_in(const KeepChange& change) {
  const auto known = std::ranges::find(holdings_, change.reservation_id, &Holding::id);
  if (known != holdings_.end()) {
    known->count = change.count;
  } else {
    holdings_.push_back(
        {change.reservation_id, change.instance_type, change.region, change.zone, change.count});
  }
  std::erase_if(holdings_,
                [&](const Holding& h) { return h.id == change.reservation_id && change.count == 0; });
}

Result<> KeepBook::save() {
  return journal_.set_keep(market_.account(), terms_.name, {{regions_.begin(), regions_.end()}, changes_});
}

}  // namespace berth::buyer
