#include "buyer/targets/holdings.h"

#include <algorithm>
#include <array>
#include <set>

#include "buyer/tags.h"

namespace berth::buyer {
namespace {

// A keep holds slots that any Linux instance in the zone can rely on, and that it alone resizes.
constexpr std::array kUnfitToKeep{
    Caveat::Kind::interruptible,   Caveat::Kind::fleet,     Caveat::Kind::local_zone, Caveat::Kind::outpost,
    Caveat::Kind::placement_group, Caveat::Kind::dedicated, Caveat::Kind::platform};

}  // namespace

Result<Outcome<>> Holdings::load(const std::vector<std::string>& regions) {
  TargetRecord record = BERTH_TRY(journal_.target(account_.name(), terms_.name));
  changes_ = std::move(record.changes);
  regions_ = {record.regions.begin(), record.regions.end()};
  const Duration lag = account_.capabilities().read_lag;
  std::erase_if(changes_, [&](const TargetChange& change) {
    return change.confirmed ? lag == Duration(0) || account_.clock->now() - change.sent > lag
                            : terms_.dry_run || account_.reads_have_settled(change.sent);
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
  for (const TargetChange& change : changes_) regions_.insert(change.region);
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

Outcome<> Holdings::read_holdings(const std::vector<std::string>& regions) {
  const auto survey =
      BERTH_TRY(account_.provider->find_reservations(regions, {.tags = {{kKeepTag, terms_.name}}}));
  for (const client::RegionStatus& status : survey.regions) {
    if (status.failure) return *status.failure;
  }
  const Viewpoint viewpoint = BERTH_TRY(account_.provider->viewpoint());
  holdings_.clear();
  remarks_.clear();
  std::set<std::string> passed_over;
  for (const Reservation& r : survey.items) {
    if (tag_of(r, kKeepTag) != terms_.name || r.owner_id != account_.id || r.is_block) continue;
    if (!add_holding(r, client::usability_of(r, viewpoint))) passed_over.insert(r.id);
  }
  for (const TargetChange& change : changes_) {
    if (!passed_over.contains(change.reservation_id)) apply(change);
  }
  std::ranges::sort(holdings_, {}, &Holding::id);
  return {};
}

// False if it is passed over. One in an unknown state is added: replacing it could go on without end.
bool Holdings::add_holding(const Reservation& reservation, const Usability& usability) {
  if (client::is_over(usability.phase)) return false;
  const auto pass_over = [&](const std::string& why) {
    remarks_.push_back(fmt::format("{} {}, so it is neither counted nor released.", reservation.id, why));
    return false;
  };
  for (const Caveat& caveat : usability.caveats) {
    if (std::ranges::count(kUnfitToKeep, caveat.kind) > 0) return pass_over(caveat.text);
  }
  if (client::is_coming(usability.phase) && client::state_of(reservation.state) != ReservationState::pending)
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

int Holdings::count_in(const std::string& zone) const {
  int count = 0;
  for (const Holding& holding : holdings_) count += holding.zone == zone ? holding.count : 0;
  return count;
}

Result<Outcome<>> Holdings::grow(const std::string& region, const std::string& zone, int more) {
  const auto roomy = std::ranges::find_if(holdings_, [&](const Holding& holding) {
    return holding.zone == zone && holding.can_change && holding.count + more <= client::kLargestReservation;
  });
  if (roomy == holdings_.end()) return make({.region = region, .zone = zone, .count = more});
  return make({.region = region, .zone = zone, .reservation_id = roomy->id, .count = roomy->count + more});
}

Result<Outcome<>> Holdings::shrink(const Holding& holding, int count) {
  return make({.region = holding.region, .zone = holding.zone, .reservation_id = holding.id, .count = count});
}

Result<Outcome<>> Holdings::make(TargetChange change) {
  change.instance_type = terms_.instance_type;
  change.targeted = terms_.targeted;
  if (terms_.dry_run) {
    if (change.reservation_id.empty()) change.reservation_id = "(new in " + change.zone + ")";
    apply(change);
    return Outcome<>();
  }
  if (!changes_.empty() && !changes_.back().confirmed) {
    return Outcome<>(Failure{Failure::Kind::outcome_unknown, "", "the last change is not yet confirmed"});
  }
  change.token = new_token();
  change.sent = account_.clock->now();
  regions_.insert(change.region);
  changes_.push_back(std::move(change));
  BERTH_TRY(save());
  return finish(changes_.size() - 1, false);
}

Result<Outcome<>> Holdings::finish(std::size_t index, bool is_repeat) {
  TargetChange& change = changes_.at(index);
  const Outcome<> sent = send(change);
  if (sent) {
    change.confirmed = true;
    change.sent = account_.clock->now();
    apply(change);
    BERTH_TRY(save());
    return Outcome<>();
  }
  Failure failure = sent.error();
  if (providers::refusal_of(failure) == providers::Refusal::token_reused)
    failure.kind = Failure::Kind::outcome_unknown;
  const bool not_made =
      is_repeat ? failure.kind == Failure::Kind::refused : failure.kind != Failure::Kind::outcome_unknown;
  if (not_made) {
    changes_.pop_back();
    BERTH_TRY(save());
  }
  return Outcome<>(failure);
}

// Notes in the change what a creation made.
Outcome<> Holdings::send(TargetChange& change) const {
  providers::Provider& provider = *account_.provider;
  if (!change.reservation_id.empty())
    return provider.resize_reservation(change.region, change.reservation_id, change.count);
  const Reservation made =
      BERTH_TRY(provider.create_reservation(change.region, {.instance_type = change.instance_type,
                                                            .zone = change.zone,
                                                            .count = change.count,
                                                            .targeted = change.targeted,
                                                            .tags = {{kKeepTag, terms_.name}},
                                                            .client_token = change.token}));
  const Usability usability = client::usability_of(made, provider.viewpoint_at(change.sent));
  if (client::is_over(usability.phase)) {
    // EC2 does not say why a reservation failed. Want of capacity is one cause, so fewer are worth a try.
    return providers::refuse(providers::Refusal::no_capacity,
                             fmt::format("the request was accepted, but {} is {}", made.id, made.state));
  }
  change.reservation_id = made.id;
  change.pending = !usability.launch_obstacle.empty() || !usability.planning_obstacle.empty();
  return {};
}

void Holdings::apply(const TargetChange& change) {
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

Result<> Holdings::save() {
  return journal_.set_target(account_.name(), terms_.name, {{regions_.begin(), regions_.end()}, changes_});
}

}  // namespace berth::buyer
