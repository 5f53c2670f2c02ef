// Why a command on instances must or may be refused.

#include <algorithm>

#include "model/grounds.h"
#include "model/loans.h"
#include "model/slices.h"

namespace berth::model {
namespace {

constexpr int kNodeGpus = 8;

// Gives null if it has no target, or none that it may have.
const Reservation* target_of(Grounds& grounds, const Instance& it) {
  const bool reserved =
      !it.machine().target.empty() || it.machine().preference == Preference::reservations_only;
  grounds.must(Code::invalid_combination, it.machine().market == Market::spot && reserved);
  grounds.must(Code::invalid_combination, it.machine().target.empty()
                                              ? it.machine().market == Market::capacity_block
                                              : it.machine().preference == Preference::none);
  const Reservation* target = it.machine().target.empty()
                                  ? nullptr
                                  : grounds.visible_reservation({it.account, it.region}, it.machine().target);
  if (target == nullptr) return nullptr;
  const bool wrong_market =
      (it.machine().market == Market::capacity_block) != (target->form() == Form::blocks);
  return grounds.must(Code::invalid_value, wrong_market || target->form() == Form::pods) ? nullptr : target;
}

bool suits(const Reservation& reservation, const Instance& it) {
  return (it.zone.empty() || it.zone == reservation.zone) && it.instance_type == reservation.instance_type &&
         it.machine().platform == reservation.options().platform &&
         it.machine().tenancy == reservation.options().tenancy;
}

int open_slots(const Scene& scene, const Instance& it, const Place& place) {
  if (it.machine().market == Market::spot || it.machine().preference == Preference::none) return 0;
  int slots = 0;
  for (const auto& [id, open] : scene.stored.all<Reservation>()) {
    const bool theirs = (open.account == it.account && (!open.personal || open.user == it.user)) ||
                        open.shared_with().contains(it.account);
    const bool costs =
        open.guest_terms.contains(it.account) && open.guest_terms.at(it.account).rate > Money{};
    if (open.open() && theirs && !costs && open.zone == place.zone && suits(open, it))
      slots += slots_for(scene, open, it.account);
  }
  return slots;
}

int unreserved_room(const Scene& scene, const Instance& it, const Place& place) {
  if (it.machine().preference == Preference::reservations_only) return 0;
  if (it.machine().market != Market::spot)
    return room_in_zone(scene, place, Form::on_demand, {scene.now, kForever});
  int room = 0;
  for (const auto& [name, floor] : scene.floors) {
    if (!place.has(*floor.island)) continue;
    const int gpus = place.size_on(*floor.island);
    room +=
        gpus > 0 ? room_for_interruptible_slices(scene, floor, gpus) : room_for_interruptible(scene, floor);
  }
  return room;
}

// One zone must take them all, and a refusal may give the cause in any zone.
void weigh_untargeted(Grounds& grounds, const Instance& it, int count) {
  const Scene& scene = grounds.scene;
  const Caller caller{it.account, it.region};
  if (!it.zone.empty() && grounds.place(caller, {it.zone, it.instance_type})) return;
  const bool may_pay = grounds.may_buy(it.account, Form::on_demand);
  const Quota quota = it.machine().market == Market::spot ? Quota::spot_instances : Quota::instances;
  const bool endless = it.machine().market != Market::spot && scene.fleet.policy.max_booking_length;
  const int allowed = may_pay && !endless
                          ? allowed_more(scene, it.account, quota, gpus_of(scene.fleet, it.instance_type),
                                         {scene.now, kForever})
                          : 0;
  grounds.tenancy(it.instance_type, it.machine().tenancy);
  std::set<Code> causes;
  for (const Island& island : scene.fleet.islands) {
    const Place place{it.zone.empty() ? island.zone : it.zone, it.instance_type};
    if (!place.has(island) || !is_in_reach(caller, island.region)) continue;
    const int more = count - open_slots(scene, it, place);
    const int room = unreserved_room(scene, it, place);
    if (more <= std::min(room, allowed)) return;
    if (it.machine().preference == Preference::reservations_only) causes.insert(Code::reservation_full);
    if (more > allowed && !may_pay) causes.insert(Code::unauthorized);
    if (more > allowed && may_pay) causes.insert(endless ? Code::unsupported : Code::quota_exceeded);
    if (more > room) causes.insert(Code::insufficient_capacity);
  }
  for (const Code code : causes) grounds.may(code, true);
  const bool exists =
      scene.fleet.instance_types.contains(it.instance_type) || find_builtin_instance_type(it.instance_type);
  grounds.must(exists ? Code::unsupported : Code::invalid_value, causes.empty());
}

void weigh_launch(Grounds& grounds, const Instance& it, int count) {
  const Reservation* target = target_of(grounds, it);
  if (it.machine().target.empty()) return weigh_untargeted(grounds, it, count);
  if (target == nullptr) return;
  grounds.must(Code::not_yet_active, grounds.scene.now < target->span.start && !target->finished());
  grounds.must(
      Code::incorrect_state,
      target->finished() || (target->prepaid() && grounds.scene.now >= target->timetable.terminate_at));
  grounds.must(Code::invalid_value, !suits(*target, it));
  grounds.may(Code::reservation_full, count > slots_for(grounds.scene, *target, it.account));
}

void weigh_launcher(Grounds& grounds, const Caller& caller, const std::string& target) {
  grounds.standing(caller.account);
  const auto* it = grounds.scene.stored.find<Reservation>(target);
  grounds.must(Code::unauthorized, it != nullptr && it->account == caller.account && it->personal &&
                                       is_kept_from(caller, it->user));
}

std::vector<const Instance*> own_instances(Grounds& grounds, const Caller& caller,
                                           const std::vector<std::string>& ids) {
  grounds.count(std::ssize(ids), kMaxInstanceCount);
  std::vector<const Instance*> found;
  for (const std::string& id : std::set(ids.begin(), ids.end())) {
    if (const Instance* instance = grounds.own_instance(caller, id)) found.push_back(instance);
  }
  return found;
}

}  // namespace

void weigh(Grounds& grounds, const RunInstances& it) {
  grounds.must(Code::invalid_value, it.max_count < it.min_count);
  grounds.platform(it.platform, it.tenancy);
  grounds.tags(it.tags);
  weigh_launcher(grounds, it.caller, it.target);
  const Fleet& fleet = grounds.scene.fleet;
  if (it.max_spot_price && fleet.prices.contains(it.instance_type)) {
    const Money price = fleet.prices.at(it.instance_type).scaled(fleet.policy.spot_rate_permille, 1000);
    grounds.must(Code::spot_price_too_low, *it.max_spot_price < price);
  }
  if (grounds.count(it.min_count, kMaxInstanceCount)) return;
  weigh_launch(grounds,
               {.account = it.caller.account,
                .use = Machine{it.platform, it.tenancy, it.market, it.preference, it.target},
                .region = it.caller.region,
                .zone = it.zone,
                .instance_type = it.instance_type,
                .user = it.caller.user},
               it.min_count);
}

// Several must start if there is room for that many of each.
void weigh(Grounds& grounds, const StartInstances& it) {
  std::vector<const Instance*> instances = own_instances(grounds, it.caller, it.ids);
  std::erase_if(instances, [](const Instance* instance) { return instance->live(); });
  for (const Instance* instance : instances) {
    if (grounds.must(Code::incorrect_instance_state, instance->state != InstanceState::stopped)) continue;
    weigh_launcher(grounds, it.caller, instance->machine().target);
    Grounds unseen(grounds.scene);
    const bool target_is_gone =
        !instance->machine().target.empty() &&
        unseen.visible_reservation({instance->account}, instance->machine().target) == nullptr;
    // They start one at a time, so each of the others may take a node of its own for a slice.
    const int others = static_cast<int>(instances.size()) - 1;
    const int per_node = kNodeGpus / std::max(1, gpus_of(grounds.scene.fleet, instance->instance_type));
    if (!grounds.must(Code::incorrect_state, target_is_gone))
      weigh_launch(grounds, *instance, 1 + others * (instance->machine().target.empty() ? per_node : 1));
  }
}

void weigh(Grounds& grounds, const StopInstances& it) {
  int nodes = 0;
  for (const auto& [name, floor] : grounds.scene.floors) nodes += floor.size();
  const auto stopped = std::ranges::count_if(grounds.scene.stored.all<Instance>(), [&](const auto& entry) {
    const Instance& other = entry.second;
    return other.account == it.caller.account &&
           (other.state == InstanceState::stopping || other.state == InstanceState::stopped);
  });
  grounds.may(Code::quota_exceeded, stopped + std::ssize(it.ids) > std::max(nodes, 1000));
  for (const Instance* instance : own_instances(grounds, it.caller, it.ids)) {
    grounds.must(Code::protected_instance, instance->live() && instance->machine().protection.from_stop);
    grounds.must(Code::unsupported_operation, instance->machine().market == Market::spot);
    grounds.must(Code::incorrect_instance_state, instance->state == InstanceState::pending ||
                                                     instance->state == InstanceState::shutting_down ||
                                                     instance->state == InstanceState::terminated);
  }
}

void weigh(Grounds& grounds, const TerminateInstances& it) {
  for (const Instance* instance : own_instances(grounds, it.caller, it.ids)) {
    grounds.must(Code::protected_instance, instance->state != InstanceState::terminated &&
                                               instance->machine().protection.from_termination);
  }
}

void weigh(Grounds& grounds, const RetargetInstance& it) {
  const Instance* instance = grounds.own_instance(it.caller, it.id);
  if (instance == nullptr) return;
  grounds.must(Code::incorrect_instance_state, instance->state != InstanceState::stopped);
  Instance after = *instance;
  after.machine().preference = it.preference;
  after.machine().target = it.target;
  target_of(grounds, after);
}

void weigh(Grounds& grounds, const ModifyInstance& it) {
  if (const Instance* instance = grounds.own_instance(it.caller, it.id))
    grounds.must(Code::incorrect_instance_state, it.user_data && instance->state != InstanceState::stopped);
}

void weigh(Grounds& grounds, const EditTags& it) {
  grounds.count(std::ssize(it.ids), kMaxInstanceCount);
  const auto weigh_on = [&](const auto* record) {
    if (record == nullptr) return;
    Tags tags = it.set;
    for (const auto& [key, value] : record->tags) {
      const bool removed =
          it.remove_all || (it.remove.contains(key) && it.remove.at(key).value_or(value) == value);
      if (!removed) tags.emplace(key, value);
    }
    grounds.tags(tags);
  };
  for (const std::string& id : it.ids) {
    id.starts_with("i-") ? weigh_on(grounds.own_instance(it.caller, id))
                         : weigh_on(grounds.own_reservation(it.caller, id));
  }
}

}  // namespace berth::model
