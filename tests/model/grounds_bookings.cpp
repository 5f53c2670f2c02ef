// Why a booking of any form, or a change to one, must or may be refused.

#include <algorithm>

#include "model/grounds.h"
#include "model/pods.h"
#include "model/slices.h"

namespace berth::model {
namespace {

// That of the cluster's nodes, if it has any, or of what it has been promised.
std::string region_for(const Scene& scene, const ReservePods& it) {
  for (const auto& [name, node] : scene.stored.all<Node>()) {
    if (node.cluster == it.cluster) return scene.floor_of(name)->island->region;
  }
  for (const auto& [id, instance] : scene.stored.all<Instance>()) {
    if (instance.cluster() == it.cluster && !instance.island.empty()) return instance.region;
  }
  for (const auto& [id, other] : scene.stored.all<Reservation>()) {
    if (other.form() == Form::pods && other.pods().cluster == it.cluster && !other.finished())
      return other.region;
  }
  return it.caller.region.empty() ? scene.fleet.islands.front().region : it.caller.region;
}

// Says whether it is of another form.
bool weigh_extension(Grounds& grounds, const Reservation& reservation, Form form) {
  grounds.must(Code::incorrect_state, grounds.scene.now >= reservation.timetable.warn_at);
  grounds.form(reservation.account, form);
  return grounds.must(Code::invalid_value, reservation.form() != form);
}

// Says whether the term is unusable.
bool weigh_term(Grounds& grounds, const std::string& type, int count, Span span, int months,
                std::optional<Money> max_total) {
  if (grounds.must(Code::invalid_value, months != 1 && months != 12 && months != 36)) return true;
  if (!max_total) return false;
  const Fleet& fleet = grounds.scene.fleet;
  const auto discount = fleet.policy.term_discounts_permille.find(months);
  const int share = 1000 - (discount != fleet.policy.term_discounts_permille.end() ? discount->second : 0);
  const Money total =
      fleet.prices.at(type).scaled(share, 1000).scaled(count * span.length().count(), kHour.count());
  constexpr std::int64_t kCent = 10'000;  // to which it is rounded
  grounds.may(Code::offering_expired, total.micros + kCent > max_total->micros);
  grounds.must(Code::offering_expired, total.micros - kCent > max_total->micros);
  return false;
}

}  // namespace

void weigh(Grounds& grounds, const CreateReservation& it) {
  const Scene& scene = grounds.scene;
  const Place place{it.zone, it.instance_type};
  const Span span{grounds.from(it.start), it.end};
  grounds.platform(it.options.platform, it.options.tenancy);
  grounds.tags(it.tags);
  grounds.form(it.caller.account, Form::reservations);
  grounds.length(span);
  if (grounds.count(it.count, kMaxInstanceCount) || grounds.span(span) || grounds.place(it.caller, place))
    return;
  const int more = it.count - absorbable(scene, {.account = it.caller.account,
                                                 .terms = CapacityTerms{it.options},
                                                 .span = span,
                                                 .zone = it.zone,
                                                 .instance_type = it.instance_type,
                                                 .user = it.caller.user,
                                                 .personal = it.caller.member});
  grounds.quota(it.caller.account, Quota::instances, span, more, it.instance_type);
  grounds.tenancy(it.instance_type, it.options.tenancy);
  grounds.may(Code::insufficient_capacity,
              is_rushed(scene, place, span.start) ||
                  more > room_in_zone(scene, place, Form::reservations, hold_for(scene, span)));
}

void weigh(Grounds& grounds, const ReservePods& it) {
  const Scene& scene = grounds.scene;
  const std::string& account = it.caller.account;
  const Span span{grounds.from(it.start), it.end};
  grounds.tags(it.tags);
  grounds.form(account, Form::pods);
  grounds.length(span);
  if (grounds.count(it.count, kMaxPodCount) || grounds.shape(it.shape) || grounds.span(span)) return;
  const Cluster* cluster = grounds.usable_cluster(account, it.cluster);
  if (grounds.scheduler(cluster, Scheduler::kubernetes)) return;
  std::set<std::string> granted;
  for (const auto& [name_space, grantee] : cluster->grants) {
    if (grantee == account) granted.insert(name_space);
  }
  grounds.must(Code::unauthorized, granted.empty() || !std::ranges::includes(granted, it.namespaces));
  const auto sells_them = [&](const Island& island) { return sells_pods(scene, island, it.shape); };
  grounds.must(Code::unsupported,
               it.shape.accelerator.empty() || std::ranges::none_of(scene.fleet.islands, sells_them));
  grounds.quota(account, Quota::pod_gpus, span, it.count, it.shape.gpus);
  const Reservation terms{.terms = PodTerms{.cluster = it.cluster, .shape = it.shape},
                          .span = span,
                          .timetable = {.held_until = hold_for(scene, span).end},
                          .region = region_for(scene, it)};
  grounds.may(Code::insufficient_capacity, it.count > room_for_slots(scene, terms));
}

void weigh(Grounds& grounds, const ModifyReservation& it) {
  const Scene& scene = grounds.scene;
  const Reservation* before = grounds.own_live_reservation(it.caller, it.id);
  if (before == nullptr || grounds.must(Code::unsupported_operation, before->prepaid())) return;
  const bool pods = before->form() == Form::pods;
  grounds.must(Code::invalid_combination, pods && it.open);
  const int count = it.count.value_or(before->count);
  const Span span{grounds.from(before->span.start), it.end.value_or(before->span.end)};
  if (grounds.count(count, pods ? kMaxPodCount : kMaxInstanceCount) || grounds.span(span)) return;
  grounds.must(Code::incorrect_state,
               count < before->associated() || (it.open == !before->open() && before->used() > 0));
  if (count <= before->count && span.end <= before->span.end) return;
  grounds.form(before->account, before->form());
  grounds.length({before->span.start, span.end});

  // Work that loses its slot carries on, and so may count against the quota as much as the slot did.
  const auto exceeds_quota = [&](Span when, int slots) {
    const int gpus = pods ? before->pods().shape.gpus : gpus_of(scene.fleet, before->instance_type);
    return slots >
           allowed_more(scene, before->account, pods ? Quota::pod_gpus : Quota::instances, gpus, when);
  };
  grounds.may(Code::quota_exceeded,
              exceeds_quota(span, count - before->count) ||
                  exceeds_quota({before->span.end, span.end}, std::max(count, before->used())));
  const auto has_room = pods ? has_room_to_change_pods : has_room_to_change;
  grounds.may(Code::insufficient_capacity, !has_room(scene, *before, count, span.end));
}

void weigh(Grounds& grounds, const ShareReservation& it) {
  const Reservation* reservation = grounds.own_live_reservation(it.caller, it.id);
  if (reservation == nullptr) return;
  grounds.must(Code::unsupported_operation,
               reservation->form() == Form::pods || reservation->form() == Form::subscriptions);
  for (const std::string& account : it.add) grounds.known<Account>(account);
  grounds.must(Code::invalid_value, it.add.contains(reservation->account));
  grounds.may(Code::invalid_value, reservation->shared_with().size() + it.add.size() > 100);
  if (!it.terms) return;
  grounds.must(Code::invalid_combination, it.add.empty());
  grounds.count(it.terms->max_count.value_or(1), kMaxInstanceCount);
  const Fleet& fleet = grounds.scene.fleet;
  if (reservation->form() == Form::pods) return;
  const Money most = fleet.prices.at(reservation->instance_type)
                         .scaled(std::max(1000, fleet.policy.price_ceiling_permille), 1000);
  grounds.must(Code::invalid_value, it.terms->rate < Money{} || it.terms->rate > most);
}

void weigh(Grounds& grounds, const Associate& it) {
  const Reservation* reservation = grounds.own_live_reservation(it.caller, it.reservation_id);
  if (reservation == nullptr || grounds.must(Code::unsupported_operation, reservation->form() == Form::pods))
    return;
  grounds.must(Code::unsupported_operation, reservation->placements.at(0).host != 0);
  int before = 0;
  for (const Association& association : reservation->associations) {
    if (association.cluster == it.cluster) before = association.count;
  }
  int spare = reservation->count - reservation->associated() + before;
  for (const auto& [id, instance] : grounds.scene.stored.all<Instance>()) {
    if (instance.reservation_id == reservation->id && instance.role() == Role::machine && instance.live())
      --spare;
  }
  if (it.count > before) grounds.standing(reservation->account);
  if (before == 0 || it.count > before) grounds.usable_cluster(it.caller.account, it.cluster);
  grounds.must(Code::invalid_value, it.count < 0 || it.count > std::max(before, spare));
}

void weigh(Grounds& grounds, const PurchaseBlock& it) {
  const Scene& scene = grounds.scene;
  const BlockOffering& offer = it.offering;
  const Place place{offer.zone, offer.instance_type};
  grounds.platform(it.platform, "default");
  grounds.tags(it.tags);
  grounds.form(it.caller.account, Form::blocks);
  const bool gone =
      std::ranges::none_of(scene.fleet.islands, [&](const Island& island) { return place.has(island); });
  if (grounds.count(offer.count, kMaxInstanceCount) || grounds.must(Code::offering_expired, gone)) return;
  grounds.zone(it.caller, offer.zone);
  if (grounds.must(Code::offering_expired, offer.span.start < scene.now || offer.span.empty())) return;
  const auto bought = std::ranges::count_if(scene.stored.all<Reservation>(), [&](const auto& entry) {
    const Reservation& block = entry.second;
    return block.form() == Form::blocks && block.account == it.caller.account && block.zone == offer.zone &&
           block.sold_as() == BlockShape{offer.instance_type, offer.count, offer.span};
  });
  grounds.must(Code::offering_expired,
               bought != offer.ordinal || offer.fee != block_fee(scene, place, offer.count, offer.span));
  grounds.may(Code::offering_expired,
              is_too_late_for_block(scene, place, offer.span.start) ||
                  offer.count > room_on_one_island(scene, place, Form::blocks, hold_for(scene, offer.span)));
  grounds.quota(it.caller.account, Quota::block_instances, offer.span, offer.count, offer.instance_type);
}

void weigh(Grounds& grounds, const ExtendBlock& it) {
  const Scene& scene = grounds.scene;
  const ExtensionOffering& offer = it.offering;
  const Reservation* block = grounds.own_live_reservation(it.caller, offer.reservation_id);
  if (block == nullptr) return;
  const bool stale =
      grounds.must(Code::offering_expired, offer.span.start != block->span.end || offer.span.empty());
  if (weigh_extension(grounds, *block, Form::blocks) || stale) return;
  grounds.length({block->span.start, offer.span.end});
  grounds.must(Code::incorrect_state,
               block->span.end > scene.now + scene.fleet.policy.booking_horizon + kDay);
  grounds.must(Code::offering_expired,
               offer.fee != block_fee(scene, {block->zone, block->instance_type}, block->count, offer.span));
  grounds.may(Code::offering_expired, !has_room_to_extend(scene, *block, offer.span.end));
  grounds.quota(block->account, Quota::block_instances, offer.span, block->count, block->instance_type);
}

void weigh(Grounds& grounds, const Subscribe& it) {
  const Scene& scene = grounds.scene;
  const Span span{grounds.from(it.start), months_after(grounds.from(it.start), it.months)};
  grounds.tags(it.tags);
  grounds.form(it.caller.account, Form::subscriptions);
  grounds.length(span);
  if (grounds.count(it.count, kMaxInstanceCount) || grounds.span({span.start, kForever})) return;
  Place place{it.zone, it.instance_type};
  Floors allowed = scene.floors;
  if (!it.island.empty()) {
    if (grounds.must(Code::not_found, !scene.floors.contains(it.island))) return;
    const Island& island = *scene.floors.at(it.island).island;
    if (place.zone.empty()) place.zone = island.zone;
    if (place.instance_type.empty()) place.instance_type = island.instance_type;
    if (grounds.must(Code::invalid_combination, !place.has(island))) return;
    std::erase_if(allowed, [&](const auto& entry) { return entry.first != it.island; });
  }
  if (grounds.place(it.caller, place) ||
      weigh_term(grounds, place.instance_type, it.count, span, it.months, it.max_total)) {
    return;
  }
  grounds.quota(it.caller.account, Quota::subscription_nodes, span, it.count, place.instance_type);
  const int room = room_on_one_island({scene.fleet, scene.stored, allowed, scene.now}, place,
                                      Form::subscriptions, hold_for(scene, span));
  grounds.may(Code::insufficient_capacity, it.count > room || is_rushed(scene, place, span.start));
}

void weigh(Grounds& grounds, const RenewSubscription& it) {
  const Reservation* before = grounds.own_live_reservation(it.caller, it.id);
  if (before == nullptr || weigh_extension(grounds, *before, Form::subscriptions)) return;
  int months = it.months;
  for (const Period& period : before->periods()) months += period.months;
  const Span span{before->span.end, months_after(before->span.start, months)};
  grounds.length({before->span.start, span.end});
  if (weigh_term(grounds, before->instance_type, before->count, span, it.months, it.max_total)) return;
  grounds.must(Code::invalid_value, span.end > months_after(grounds.scene.now, 120));
  grounds.quota(before->account, Quota::subscription_nodes, span, before->count, before->instance_type);
  grounds.may(Code::insufficient_capacity, !has_room_to_extend(grounds.scene, *before, span.end));
}

}  // namespace berth::model
