#include "ledger/engine/transaction.h"

#include <algorithm>
#include <iterator>
#include <limits>

#include "base/core/invariant.h"
#include "ledger/billing/metering.h"
#include "ledger/budgets/draws.h"
#include "ledger/engine/announcements.h"
#include "ledger/engine/apply_fleet.h"
#include "ledger/placement/footprint.h"
#include "ledger/queries.h"
#include "ledger/waiting/openings.h"

namespace berth::ledger {
namespace {

const NetChange kNoChange;

void note_parties(Transaction::Dirty& dirty, const Reservation& reservation) {
  if (reservation.open())
    dirty.users.emplace(reservation.account, reservation.zone, reservation.instance_type);
  if (reservation.form() == Form::pods) dirty.pod_reservations.insert(reservation.id);
}

void note_parties(Transaction::Dirty& dirty, const Instance& instance) {
  if (is_absorbable(instance)) dirty.users.emplace(instance.account, instance.zone, instance.instance_type);
}

void note_parties(Transaction::Dirty& dirty, const PodSlot& slot) {
  if (!slot.reservation_id.empty()) dirty.pod_reservations.insert(slot.reservation_id);
}

// Whether the change could alter what an island is short of. Marking a shortfall does not, and nor does
// most of what timers do, which would otherwise each cost a look at every hold on the island.
bool changes_claim(const Reservation& before, const Reservation& after) {
  const auto same_placement = [](const Placement& a, const Placement& b) {
    return a.island == b.island && a.host == b.host && a.count == b.count && a.used == b.used;
  };
  return before.span != after.span || before.timetable != after.timetable ||
         before.finished() != after.finished() || before.set_aside != after.set_aside ||
         !std::ranges::equal(before.placements, after.placements, same_placement);
}

template <typename T>
void append(std::vector<T>& to, std::vector<T>& from) {
  if (to.empty()) return to.swap(from);
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace

Transaction::Transaction(State& state) : state_(state), serial_before_(state.counters().last_serial) {}

Transaction::~Transaction() {
  if (committed_) return;
  // All go before any comes back, so that two records never claim one key of an index.
  const auto remove = [this]<typename R>(const Written<R>& written) {
    for (const auto& entry : written.before) state_.erase<R>(entry.first);
  };
  const auto put_back = [this]<typename R>(Written<R>& written) {
    for (auto& entry : written.before) {
      if (entry.second) state_.put(*std::move(entry.second));
    }
  };
  std::apply([&](auto&... written) { (remove(written), ...), (put_back(written), ...); }, written_);
  state_.set_last_serial(serial_before_);
}

template <typename R>
void Transaction::remember(const Id<R>& id) {
  const auto [entry, fresh] = std::get<Written<R>>(written_).before.try_emplace(id);
  const R* present = state_.find<R>(id);
  if (fresh && present != nullptr) entry->second = *present;
}

NetChange& Transaction::change_of(const IslandState& island, bool strains) {
  mark_dirty(island, strains);
  IslandChange& change = island_changes_[&island];
  change.most_sellable = std::max(change.most_sellable, island.sellable());
  change.least_sellable = std::min(change.least_sellable, island.sellable());
  return change.net;
}

// What slices add to an island's load depends on their neighbours, so it is read off their hosts.
template <typename R, typename Write>
void Transaction::account_for_slices(const R* old, const R* next, bool strains, Write write) {
  std::map<std::pair<const IslandState*, HostNumber>, Span> touched;
  for (const Slices& slices : changed_slices(state_, old, next)) {
    Span& all = touched.try_emplace({&state_.island(slices.site.island), slices.site.host}, slices.span)
                    .first->second;
    all = {std::min(all.start, slices.span.start), std::max(all.end, slices.span.end)};
    mark_host_dirty(slices.site);
    if (slices.count < 0 && !state_.waiting().empty())
      note_freed(state_, *state_.island(slices.site.island).pool, slices.span, openings_);
  }
  const auto count_gaps = [&](int sign) {
    for (const auto& [site, span] : touched) {
      NetChange& net = change_of(*site.first, strains);
      for (const Span gap : site.first->host(site.second).gaps(span)) net.add(gap, sign);
    }
  };
  count_gaps(1);
  write();
  count_gaps(-1);
  for (const auto& [site, span] : touched) hosts_written_.insert(site);
}

template <typename R>
void Transaction::account_for(const R& record, int sign, bool strains) {
  if constexpr (std::same_as<R, Node>) {
    change_of(*state_.island_of_node(record.id), strains);
    if (const auto* occupant = state_.find<Instance>(record.instance())) mark_dirty(*occupant);
  }
  if constexpr (std::same_as<R, Instance>) mark_dirty(record);
  if constexpr (std::same_as<R, Reservation>) {
    for (const Placement& placement : record.placements) {
      if (placement.host != 0) mark_dirty(state_.island(placement.island), strains);
    }
  }
  if constexpr (std::same_as<R, Instance> || std::same_as<R, Maintenance>) {
    if (!record.island.empty()) change_of(state_.island(record.island), strains);
  }
  // Forced maintenance is outside the admission rule: it is not judged, and its going makes no room.
  if constexpr (std::same_as<R, Maintenance>) {
    if (record.forced) return;
  }
  if constexpr (TakesNodes<R>) {
    for_each_hold(record, [&](const std::string& island, Span span, int count) {
      change_of(state_.island(island), strains).add(span, sign * count);
    });
  }
  // A pod reservation's meter counts its idle slots, by whether they have a host that can be used.
  [[maybe_unused]] const auto meter_again = [this](const PodSlot& slot) {
    if (state_.find<Reservation>(slot.reservation_id) != nullptr) remember<Reservation>(slot.reservation_id);
  };
  if constexpr (std::same_as<R, PodSlot>) {
    meter_again(record);
    const auto* host = state_.find<Instance>(record.host);
    mark_host_dirty(host != nullptr ? host->site() : record.site);
  }
  if constexpr (std::same_as<R, Instance>) {
    if (record.gave_up()) {
      for (const auto& [serial, slot] : state_.slots_on(record.id)) meter_again(*slot);
    }
  }
  if constexpr (Billable<R>) {
    note_parties(dirty_, record);
    for_each_quota_use(state_, record, [&](const QuotaUse& use) {
      quota_changes_[{record.account, use.quota}].add(use.span, sign * use.count);
    });
  }
}

template <typename R>
const R& Transaction::put(R record) {
  // A record that could be indexed only in part could not be undone either.
  if (const Result<> fits = check_fits(state_, record); !fits) broken_invariant(fits.error().message);
  const Id<R> id = record.id;
  remember<R>(id);
  const R* old = state_.find<R>(id);
  bool strains = true;
  if constexpr (std::same_as<R, Reservation>) strains = old == nullptr || changes_claim(*old, record);
  if (old != nullptr) account_for(*old, -1, strains);
  account_for(record, 1, strains);
  if constexpr (TakesNodes<R> || kIsOneOf<R, Node, WaitingRequest>) announce_step(*this, old, record);
  if constexpr (Billable<R>) count_spending(*this, old, &record);
  if constexpr (HasTimer<R>) {
    if (old != nullptr && old->set_aside.marked() != record.set_aside.marked())
      announce_set_aside(*this, record);
  }
  account_for_slices(old, &record, strains, [&] { state_.put(std::move(record)); });
  return state_.get<R>(id);
}

template <typename R>
void Transaction::retire(const R& record) {
  const Id<R> id = record.id;
  remember<R>(id);
  account_for(record, -1);
  if constexpr (Billable<R>) count_spending<R>(*this, &record, nullptr);
  std::get<Written<R>>(written_).retired.emplace(id, record);
  account_for_slices<R>(&record, nullptr, true, [&] { state_.erase<R>(id); });
}

const Reservation* Transaction::original(const ReservationId& id) const {
  const auto& before = std::get<Written<Reservation>>(written_).before;
  const auto found = before.find(id);
  if (found == before.end()) return state_.find<Reservation>(id);
  const std::optional<Reservation>& record = found->second;
  return record ? &*record : nullptr;
}

void Transaction::mark_host_dirty(const Site& site) {
  if (site.host != 0) dirty_.hosts.emplace(state_.island(site.island).position, site.host);
}

void Transaction::mark_dirty(const IslandState& island, bool strained) {
  dirty_.islands.try_emplace(island.position, &island);
  if (strained) dirty_.strained.insert(island.position);
}

void Transaction::mark_dirty(const Instance& instance) {
  if (instance.island.empty()) return;
  const IslandState& island = state_.island(instance.island);
  mark_dirty(island);
  mark_host_dirty(instance.site());
  if (instance.state != InstanceState::running) handovers_.insert({island.position, instance.serial});
}

void Transaction::mark_dirty(const Spender& spender) {
  dirty_.spenders.insert(spender);
  note_eased(state_, spender.account, openings_);
}

BySerial<Instance> Transaction::take_handovers(const IslandState& island) {
  BySerial<Instance> found;
  auto entry = handovers_.lower_bound({island.position, 0});
  for (; entry != handovers_.end() && entry->first == island.position; entry = handovers_.erase(entry)) {
    const auto instance = island.in_transition.find(entry->second);
    if (instance != island.in_transition.end()) found.insert(found.end(), *instance);
  }
  return found;
}

Serial Transaction::next_serial() {
  state_.set_last_serial(state_.counters().last_serial + 1);
  return state_.counters().last_serial;
}

std::uint64_t Transaction::scramble(Serial serial) const {
  // Each step can be undone, so no two serials collide.
  std::uint64_t bits = serial + state_.counters().id_seed;
  for (int round = 0; round < 3; ++round) {
    bits *= 0x9e3779b97f4a7c15U;
    bits ^= bits >> 29U;
  }
  return bits;
}

std::string Transaction::id_for(std::string_view prefix, Serial serial) const {
  return fmt::format("{}-0{:016x}", prefix, scramble(serial));
}

void Transaction::emit(Event event) {
  event.serial = next_serial();
  event.time = now();
  const std::string hex = fmt::format("{:016x}{:016x}", scramble(event.serial), scramble(~event.serial));
  event.id = fmt::format("{:.8}-{:.4}-{:.4}-{:.4}-{}", hex, &hex[8], &hex[12], &hex[16], &hex[20]);
  events_.push_back(std::move(event));
}

void Transaction::charge(Charge charge) {
  charge.serial = next_serial();
  charges_.push_back(std::move(charge));
}

int Transaction::room(const IslandState& island, Span span) const {
  const auto found = island_changes_.find(&island);
  const NetChange& net = found == island_changes_.end() ? kNoChange : found->second.net;
  return net.headroom(island.calendar, island.sellable(), span.intersect({now(), kForever}));
}

int Transaction::quota_room(const AccountId& account, Quota quota, Span span) const {
  const std::optional<int> limit = quota_limit(state_, get<Account>(account), quota);
  if (!limit) return std::numeric_limits<int>::max();
  const auto found = quota_changes_.find({account, quota});
  const NetChange& net = found == quota_changes_.end() ? kNoChange : found->second;
  return net.headroom(state_.holdings(account).usage_of(quota), *limit, span.intersect({now(), kForever}));
}

// Whatever the rules did, nothing is oversold: they are checked here, apart from their own reasoning.
void Transaction::check_admission() const {
  for (const auto& [island, change] : island_changes_) {
    const int room = change.net.headroom(island->calendar, change.most_sellable, {now(), kForever});
    invariant(room >= 0, "an island was oversold");
  }
  for (const auto& [island, number] : hosts_written_) {
    invariant(island->host(number).gpus.peak({now(), kForever}) <= island->node_gpus(),
              "a host was oversold");
  }
}

template <typename R>
void Transaction::conclude(Written<R>& written, std::vector<RecordChange>& changed) {
  // Budgets come last, when every meter has been closed.
  if constexpr (std::same_as<R, Budget>) count_charges(*this);
  for (const auto& [id, stored] : written.before) {
    const R* before = stored ? &*stored : nullptr;
    const R* after = state_.find<R>(id);
    if constexpr (Billable<R>) {
      std::optional<Meter> meter = run_meter(*this, before, after);
      if (meter && after != nullptr) {
        R metered = *after;
        metered.meter = *std::move(meter);
        state_.put(std::move(metered));
      }
    }
    if constexpr (std::same_as<R, Reservation>) {
      if (before != nullptr && after != nullptr) announce_outcome(*this, *before, *after);
    }
    if (before != nullptr && !state_.waiting().empty()) note_openings(state_, *before, openings_);
    if (after == nullptr) {
      changed.push_back({std::move(written.retired.at(id)), true});
    } else if (before == nullptr || *before != *after) {
      changed.push_back({*after, false});
    }
  }
}

void Transaction::pass_on_openings() {
  if (down_until_) state_.set_down_until(*down_until_);
  if (state_.waiting().empty()) return;
  const Span future{now(), kForever};
  for (const auto& [island, change] : island_changes_) {
    const Pool& pool = *island->pool;
    if (island->sellable() > change.least_sellable) openings_.add(pool, future);
    change.net.for_each_piece(future, [&](Span piece, int net) {
      if (net < 0) note_freed(state_, pool, piece, openings_);
    });
  }
  for (const auto& [key, change] : quota_changes_) {
    change.for_each_piece(future, [&, account = key.first](Span /*piece*/, int net) {
      if (net < 0) note_eased(state_, account, openings_);
    });
  }
  state_.openings().add(openings_);
}

void Transaction::commit(Changes& changes) {
  check_admission();
  std::vector<RecordChange> changed;
  std::apply([&](auto&... written) { (conclude(written, changed), ...); }, written_);
  pass_on_openings();
  append(changes.records, changed);
  append(changes.events, events_);
  append(changes.charges, charges_);
  committed_ = true;
}

template const Account& Transaction::put(Account);
template const Reservation& Transaction::put(Reservation);
template const Instance& Transaction::put(Instance);
template const Node& Transaction::put(Node);
template const Maintenance& Transaction::put(Maintenance);
template const Cluster& Transaction::put(Cluster);
template const PodSlot& Transaction::put(PodSlot);
template const Budget& Transaction::put(Budget);
template const WaitingRequest& Transaction::put(WaitingRequest);
template void Transaction::retire(const WaitingRequest&);
template void Transaction::retire(const Reservation&);
template void Transaction::retire(const Instance&);
template void Transaction::retire(const Maintenance&);
template void Transaction::retire(const PodSlot&);

}  // namespace berth::ledger
