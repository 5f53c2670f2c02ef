#include "ledger/compute/admission.h"

#include <algorithm>

#include "base/core/text.h"
#include "ledger/compute/hosts.h"
#include "ledger/compute/reclaim.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/model/names.h"
#include "ledger/nodes/handover.h"
#include "ledger/nodes/maintenance.h"
#include "ledger/placement/leased_room.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

// What one zone can offer.
struct Offer {
  const Pool* pool = nullptr;
  std::vector<Vacancy> vacancies;  // the reserved ones first
  int reserved = 0;
  std::vector<Move> moves;

  int count() const { return static_cast<int>(vacancies.size()); }
  void add(Vacancy vacancy, int available, int most) {
    vacancies.insert(vacancies.end(), std::clamp(available, 0, most - count()), vacancy);
  }
};

// How many more slots the account's cap as a guest allows it.
int guest_room(const State& state, const Reservation& reservation, const AccountId& account) {
  const std::optional<int> cap = reservation.terms_for(account).max_count;
  if (!cap) return reservation.count;
  const auto is_theirs = [&](const auto& entry) { return entry.second->account == account; };
  return std::max(
      0, *cap - static_cast<int>(std::ranges::count_if(state.instances_in(reservation.id), is_theirs)));
}

// Islands where it already runs fill first, which keeps its instances on one fabric and its idle slots
// movable.
void offer_slots(const State& state, const Reservation& reservation, const AccountId& account, int most,
                 Offer& offer) {
  std::vector<Placement> placements = reservation.placements;
  std::stable_sort(placements.begin(), placements.end(), [](const Placement& a, const Placement& b) {
    return std::pair{a.used, a.count} > std::pair{b.used, b.count};
  });
  most = std::min(most,
                  offer.count() + std::min(reservation.available(), guest_room(state, reservation, account)));
  for (const Placement& placement : placements) {
    offer.add({&state.island(placement.island), &reservation, placement.host},
              placement.idle() - placement.short_by, most);
  }
  offer.reserved = offer.count();
}

// Nodes that are in use already fill first. A host that has none yet needs one that is free now.
void offer_spot_slices(const State& state, int most, Offer& offer) {
  const int gpus = offer.pool->gpus();
  for (const IslandState* island : offer.pool->islands) {
    for (const auto& [number, host] : island->hosts) {
      if (host.instance != nullptr)
        offer.add({island, nullptr, number}, interruptible_room_on(state, *island, host) / gpus, most);
    }
  }
  for (const IslandState* island : offer.pool->islands) {
    int free = island->calendar.load_at(state.now()) > island->deliverable() ? 0 : count_free_nodes(*island);
    for (const auto& [number, host] : island->hosts) {
      const int room = host.instance == nullptr ? interruptible_room_on(state, *island, host) / gpus : 0;
      if (room > 0 && free-- > 0) offer.add({island, nullptr, number}, room, most);
    }
    const int nodes = std::min(free, interruptible_room(state, *island));
    for (int node = 0; node < nodes && offer.count() < most; ++node)
      offer.add({island, nullptr, new_host_number(*island) + node}, island->node_gpus() / gpus, most);
  }
}

void offer_spot(const State& state, int most, Offer& offer) {
  if (offer.pool->whole != nullptr) return offer_spot_slices(state, most, offer);
  for (const IslandState* island : offer.pool->islands) {
    for (const auto& [serial, maintenance] : island->maintenance) {
      if (lends_node(state, *maintenance) && is_vacant(state, maintenance->node))
        offer.add({island}, 1, most);
    }
    offer.add({island}, interruptible_room(state, *island), most);
  }
}

Offer make_offer(const Transaction& tx, const Pool& pool, const Instance& model, int most) {
  Offer offer{&pool};
  if (model.is_spot()) {
    offer_spot(tx.state(), most, offer);
    return offer;
  }
  Packer packer(tx.state());
  const auto open = pool.open_reservations.find(model.account);
  if (model.machine().preference != Preference::none && open != pool.open_reservations.end()) {
    for (const auto& [serial, reservation] : open->second) {
      if (offer.count() == most) break;
      if (reservation->available() == 0 || !matches(*reservation, model)) continue;
      // Anyone can share with anyone, so nobody pays a holder without having named the reservation.
      if (reservation->terms_for(model.account).rate > Money{}) continue;
      offer_slots(tx.state(), *reservation, model.account, most, offer);
      packer.freeze(*reservation);
    }
  }
  if (model.machine().preference == Preference::reservations_only || offer.count() == most) return offer;
  PackingPlan plan = packer.spread(tx, pool, Form::on_demand, {tx.now(), kForever}, most - offer.count());
  for (const IslandCount& part : plan.islands) offer.add({part.island, nullptr, part.host}, part.count, most);
  offer.moves = std::move(plan.moves);
  return offer;
}

Decision<std::vector<const Pool*>> pools_for(const State& state, const Instance& model) {
  const Caller caller{model.account, model.region};
  if (!model.zone.empty())
    return std::vector{BERTH_TRY(pool_for(state, caller, model.zone, model.instance_type))};
  BERTH_TRY(check_known_type(state, model.instance_type));
  std::vector<const Pool*> pools;
  for (const auto& [key, pool] : state.pools()) {
    if (pool.type->name == model.instance_type && reaches(caller, pool.region)) pools.push_back(&pool);
  }
  if (pools.empty())
    return refuse(Code::unsupported, "{} is not offered in {}.", model.instance_type, model.region);
  return pools;
}

Decision<> check_launchable(const State& state, const Reservation& target, const Instance& model) {
  if (target.state == ReservationState::scheduled) {
    return refuse(Code::not_yet_active, "{} is not active until {}.", target.id,
                  format_time(target.span.start));
  }
  if (target.finished()) return refuse(Code::incorrect_state, "{} is {}.", target.id, name_of(target.state));
  if (target.prepaid() && state.now() >= target.timetable.terminate_at) {
    return refuse(Code::incorrect_state, "{} is ending: termination of its instances began at {}.", target.id,
                  format_time(target.timetable.terminate_at));
  }
  const auto same = [&](std::string_view what, const std::string& has,
                        const std::string& asked) -> Decision<> {
    if (has == asked) return {};
    return refuse(Code::invalid_value, "The {} of {} is {}, not {}.", what, target.id, has, quote(asked));
  };
  BERTH_TRY(same("instance type", target.instance_type, model.instance_type));
  if (!model.zone.empty()) BERTH_TRY(same("availability zone", target.zone, model.zone));
  BERTH_TRY(same("platform", target.options().platform, model.machine().platform));
  return same("tenancy", target.options().tenancy, model.machine().tenancy);
}

// Ends a sentence, and says who can do something about it.
std::string_view cause_of_shortness(const State& state, const Reservation& target) {
  const bool has_failures = std::ranges::any_of(target.placements, [&](const Placement& placement) {
    return placement.short_by > 0 && state.island(placement.island).down > 0;
  });
  return has_failures ? "nodes have failed. The operator must mend them."
                      : "nodes are under maintenance, or have not been handed back in time.";
}

Decision<std::vector<Vacancy>> vacancies_in_target(const State& state, const Reservation& target,
                                                   const Instance& model, int least, int most) {
  BERTH_TRY(check_launchable(state, target, model));
  Offer offer;
  offer_slots(state, target, model.account, most, offer);
  if (offer.count() >= least) return offer.vacancies;
  std::string why;
  if (const std::optional<int> cap = target.terms_for(model.account).max_count)
    why += fmt::format(" Its holder lets your account use {} at a time.", *cap);
  if (target.associated() > 0) why += fmt::format(" {} are associated with clusters.", target.associated());
  if (std::min(offer.count() + target.short_by(), guest_room(state, target, model.account)) >= least) {
    return refuse(Code::reservation_full, "{} cannot start {} now, because {}{}", target.id,
                  count_of(least, "instance"), cause_of_shortness(state, target), why);
  }
  if (target.short_by() > 0)
    why += fmt::format(" It is {} short, because {}", target.short_by(), cause_of_shortness(state, target));
  return refuse(Code::reservation_full, "{} has no room for {}: {} of its {} would fit.{}", target.id,
                count_of(least, "instance"), offer.count(), target.count, why);
}

}  // namespace

Decision<const Reservation*> check_target(const State& state, const Instance& model) {
  const Machine& machine = model.machine();
  if (model.is_spot() && (!machine.target.empty() || machine.preference == Preference::reservations_only)) {
    return refuse(Code::invalid_combination, "Spot instances cannot run in a reservation.");
  }
  if (machine.target.empty()) {
    if (machine.market != Market::capacity_block) return nullptr;
    return refuse(Code::invalid_combination,
                  "The market type 'capacity-block' needs the block's id as its CapacityReservationTarget.");
  }
  if (machine.preference == Preference::none) {
    return refuse(Code::invalid_combination,
                  "A capacity reservation target cannot go with the preference 'none'.");
  }
  const Reservation* target =
      BERTH_TRY(visible_reservation(state, {model.account, model.region}, machine.target));
  if (target->form() == Form::pods) {
    return refuse(Code::invalid_value, "{} serves clusters. Instances cannot be launched into it.",
                  target->id);
  }
  if (target->form() == Form::blocks && machine.market != Market::capacity_block) {
    return refuse(Code::invalid_value,
                  "{} is a capacity block, so the market type must be 'capacity-block': launch with "
                  "--instance-market-options MarketType=capacity-block.",
                  target->id);
  }
  if (target->form() != Form::blocks && machine.market == Market::capacity_block) {
    return refuse(Code::invalid_value, "The market type is 'capacity-block', but {} is not a block.",
                  target->id);
  }
  return target;
}

Decision<std::vector<Vacancy>> find_vacancies(Transaction& tx, const Instance& model, int least, int most) {
  const State& state = tx.state();
  if (const Reservation* target = BERTH_TRY(check_target(state, model))) {
    return vacancies_in_target(state, *target, model, least, most);
  }
  const std::vector<const Pool*> pools = BERTH_TRY(pools_for(state, model));
  BERTH_TRY(check_tenancy(*pools.front(), model.machine().tenancy));
  const Allowance quotas =
      allowance(tx, model.account, model.is_spot() ? Quota::spot_instances : Quota::instances,
                pools.front()->gpus(), {tx.now(), kForever});
  const bool too_long = !model.is_spot() && state.policy().max_booking_length;
  const int allowed =
      !too_long && may_buy(state, model.account, Form::on_demand) ? std::clamp(quotas.count, 0, most) : 0;
  const auto usable = [&](const Offer& it) { return std::min(it.count(), it.reserved + allowed); };
  const auto rank = [&](const Offer& it) {
    return std::tuple{usable(it), it.reserved, it.count(), it.moves.empty()};
  };
  std::optional<Offer> best;
  for (const Pool* pool : pools) {
    Offer offer = make_offer(tx, *pool, model, most);
    if (!best || rank(offer) > rank(*best)) best = std::move(offer);
  }

  Offer& offer = best.value();
  if (usable(offer) >= least) {
    offer.vacancies.resize(usable(offer));
    carry_out(tx, offer.moves);
    return offer.vacancies;
  }
  if (model.machine().preference == Preference::reservations_only) {
    return refuse(Code::reservation_full, "Your open reservations have no room for {}: {} would fit.",
                  count_of(least, "instance"), offer.count());
  }
  BERTH_TRY(check_may_buy(state, model.account, Form::on_demand));
  if (too_long) {
    return refuse(Code::unsupported,
                  "Nothing can be held here for longer than {}, and an on-demand instance has no end. Launch "
                  "into a booking, or as spot.",
                  format_duration(*state.policy().max_booking_length));
  }
  if (offer.reserved + allowed < least) return over_quota(state, model.account, quotas.quota);
  const bool spot = model.is_spot();
  const Span span{tx.now(), spot ? tx.now() + kSecond : kForever};
  return no_capacity(*offer.pool, spot ? std::nullopt : std::optional(Form::on_demand), least, offer.count(),
                     leases_in_the_way(state, *offer.pool, Form::on_demand, span, least - offer.reserved));
}

void fill_vacancy(Transaction& tx, Instance& draft, const Vacancy& vacancy) {
  draft.island = vacancy.island->name();
  draft.host_number = vacancy.host;
  draft.activity = {.reclaim_after = draft.is_spot() ? std::nullopt : tx.policy().reclaim_idle_after};
  if (vacancy.reservation != nullptr) {
    occupy_slot(tx, *vacancy.reservation, draft);
  } else if (draft.is_spot()) {
    make_interruptible(tx.state(), draft);
  } else {
    hold_for_ever(tx.state(), draft);
  }
  if (!draft.is_slice()) try_to_bind(tx, draft);
}

}  // namespace berth::ledger
