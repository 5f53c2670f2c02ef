#include "buyer/keep_book.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/os/clock.h"

namespace berth::buyer {
namespace {

constexpr Duration kLongestReadLag = 5 * kMinute;

// A keep holds slots that any Linux instance in the zone can rely on, and that it alone resizes.
constexpr std::array kNotWhatAKeepMakes{
    Caveat::Kind::interruptible,   Caveat::Kind::fleet,     Caveat::Kind::local_zone, Caveat::Kind::outpost,
    Caveat::Kind::placement_group, Caveat::Kind::dedicated, Caveat::Kind::platform};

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
  const Viewpoint viewpoint = BERTH_TRY(market_.viewpoint());
  holdings_.clear();
  remarks_.clear();
  std::set<std::string> passed_over;
  for (const Reservation& r : survey.items) {
    if (tag_of(r, kKeepTag) != terms_.name || r.owner_id != market_.account_id || r.is_block) continue;
    if (!take_in(r, client::usability_of(r, viewpoint))) passed_over.insert(r.id);
  }
  for (const KeepChange& change : changes_) {
    if (!passed_over.contains(change.reservation_id)) take_in(change);
  }
  std::ranges::sort(holdings_, {}, &Holding::id);
  return {};
}

// Says whether it is one of the holdings. One in doubt is: replacing it could go on without end.
bool KeepBook::take_in(const Reservation& reservation, const Usability& usability) {
  if (client::is_over(usability.phase)) return false;
  const auto pass_over = [&](const std::string& why) {
    remarks_.push_back(fmt::format("{} {}, so it is neither counted nor released.", reservation.id, why));
    return false;
  };
  for (const Caveat& caveat : usability.caveats) {
    if (std::ranges::count(kNotWhatAKeepMakes, caveat.kind) > 0) return pass_over(caveat.text);
  }
  if (client::is_coming(usability.phase) && reservation.state != "pending")
    return pass_over(usability.launch_obstacle);
  const bool is_active = usability.launch_obstacle.empty() && usability.planning_obstacle.empty();
  if (!usability.change_obstacle.empty()) {
    remarks_.push_back(fmt::format("{} {}, so it is {}.", reservation.id, usability.change_obstacle,
                                   is_active ? "not resized" : "not counted as held"));
  }
  holdings_.push_back({.id = reservation.id,
                       .instance_type = reservation.instance_type,
                       .region = reservation.region,
                       .zone = reservation.zone,
                       .count = reservation.size,
                       .in_use = is_active ? reservation.total - reservation.available : 0,
                       .is_active = is_active,
                       .can_change = usability.change_obstacle.empty(),
                       .committed = usability.committed});
  return true;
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
  const Outcome<> sent = send(change);
  if (sent) {
    change.confirmed = true;
    change.sent = os::wall_time();
    take_in(change);
    BERTH_TRY(save());
    return Outcome<>();
  }
  Failure failure = sent.error();
  if (failure.code == "IdempotentParameterMismatch") failure.kind = Failure::Kind::outcome_unknown;
  const bool not_made =
      is_repeat ? failure.kind == Failure::Kind::refused : failure.kind != Failure::Kind::outcome_unknown;
  if (not_made) {
    changes_.pop_back();
    BERTH_TRY(save());
  }
  return Outcome<>(failure);
}

// Notes in the change what a creation made.
Outcome<> KeepBook::send(KeepChange& change) const {
  const client::Region region = market_.client.in(change.region);
  if (!change.reservation_id.empty()) {
    return change.count == 0 ? region.cancel_reservation(change.reservation_id)
                             : region.modify_reservation({change.reservation_id, change.count});
  }
  const Reservation made = BERTH_TRY(region.create_reservation({.instance_type = change.instance_type,
                                                                .zone = change.zone,
                                                                .count = change.count,
                                                                .targeted = change.targeted,
                                                                .tags = {{kKeepTag, terms_.name}},
                                                                .client_token = change.token}));
  const Usability usability = client::usability_of(made, {.on_berth = market_.on_berth});
  if (client::is_over(usability.phase)) {
    // EC2 does not say why a reservation failed. Want of capacity is one cause, so fewer are worth a try.
    return Failure{Failure::Kind::refused, "InsufficientInstanceCapacity",
                   fmt::format("the request was accepted, but {} is {}", made.id, made.state)};
  }
  change.reservation_id = made.id;
  change.pending = !usability.launch_obstacle.empty() || !usability.planning_obstacle.empty();
  return {};
}

void KeepBook::take_in(const KeepChange& change) {
  const auto known = std::ranges::find(holdings_, change.reservation_id, &Holding::id);
  if (known != holdings_.end()) {
    known->count = change.count;
  } else {
    holdings_.push_back({.id = change.reservation_id,
                         .instance_type = change.instance_type,
                         .region = change.region,
                         .zone = change.zone,
                         .count = change.count,
                         .is_active = !change.pending,
                         .can_change = !change.pending});
  }
  std::erase_if(holdings_,
                [&](const Holding& h) { return h.id == change.reservation_id && change.count == 0; });
}

Result<> KeepBook::save() {
  return journal_.set_keep(market_.account(), terms_.name, {{regions_.begin(), regions_.end()}, changes_});
}

}  // namespace berth::buyer
