#include "ledger/engine/checks.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/core/text.h"
#include "ledger/model/names.h"
#include "ledger/placement/footprint.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

constexpr std::size_t kMaxName = 63;
constexpr std::ptrdiff_t kMaxReason = 1000;
constexpr int kMaxPodGpus = 1024;
constexpr std::int64_t kMaxPodResource = 1'000'000'000;
constexpr std::size_t kMaxListed = 20;
constexpr std::size_t kMaxTags = 50;
constexpr std::ptrdiff_t kMaxTagKey = 128;
constexpr std::ptrdiff_t kMaxTagValue = 256;

constexpr auto kPlatforms = std::to_array<std::string_view>(
    {"Linux/UNIX", "Red Hat Enterprise Linux", "SUSE Linux", "Ubuntu Pro", "Windows",
     "Windows with SQL Server", "Windows with SQL Server Enterprise", "Windows with SQL Server Standard",
     "Windows with SQL Server Web", "Linux with SQL Server Standard", "Linux with SQL Server Web",
     "Linux with SQL Server Enterprise", "RHEL with SQL Server Standard", "RHEL with SQL Server Enterprise",
     "RHEL with SQL Server Web", "RHEL with HA", "RHEL with HA and SQL Server Standard",
     "RHEL with HA and SQL Server Enterprise"});

std::ptrdiff_t characters_in(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

// Whom a promise was made to, each named once, in words that the operator can look up.
class Names {
 public:
  void add_holder(const State& /*state*/, const auto& record) { add(record.id); }

  void add_holder(const State& state, const Instance& instance) {
    if (instance.role() == Role::machine) return add(instance.id);
    if (instance.hosts_machines())
      return add_slices(state.island(instance.island).host(instance.host_number),
                        {state.now(), instance.hold.end});
    if (instance.is_lease()) return add("the Slurm queue of " + instance.cluster());
    if (state.slots_on(instance.id).empty()) return add("the cluster " + instance.cluster());
    for (const auto& [serial, slot] : state.slots_on(instance.id)) {
      if (!slot->interruptible) add_slot(*slot);
    }
  }

  void add_slices(const HostState& host, Span span) {
    for (const auto& [serial, reservation] : host.reservations) {
      if (hold_span(*reservation).overlaps(span)) add(reservation->id);
    }
    for (const auto& [serial, machine] : host.machines) {
      if (machine->hold.overlaps(span)) add(machine->id);
    }
    for (const auto& [serial, slot] : host.slots) {
      if (span.overlaps({slot->held_from, slot->timetable.held_until})) add_slot(*slot);
    }
  }

  std::string text() const {
    if (listed_.empty()) return "keep the island's spares";
    const std::size_t more = all_.size() - listed_.size();
    return join(listed_, ", ") + (more > 0 ? fmt::format(" and {} more", more) : "");
  }

 private:
  void add_slot(const PodSlot& slot) {
    add(slot.reservation_id.empty() ? "the pods of the cluster " + slot.cluster : slot.reservation_id.text());
  }

  void add(const std::string& name) {
    if (all_.insert(name).second && listed_.size() < kMaxListed) listed_.push_back(name);
  }

  std::set<std::string> all_;
  std::vector<std::string> listed_;
};

}  // namespace

bool may_buy(const State& state, const AccountId& account, Form form) {
  const auto* found = state.find<Account>(account);
  return found != nullptr && found->forms.contains(form);
}

Decision<> check_not_suspended(const State& state, const AccountId& account) {
  const auto* found = state.find<Account>(account);
  if (found == nullptr || !found->suspension) return {};
  const std::string& reason = found->suspension->reason;
  return refuse(
      Code::suspended,
      "The account {} is suspended, so it can neither buy nor launch until the operator resumes it.{}",
      found->name, reason.empty() ? "" : " The reason given: " + reason);
}

Decision<> check_may_buy(const State& state, const AccountId& account, Form form) {
  BERTH_TRY(check_not_suspended(state, account));
  if (may_buy(state, account, form)) return {};
  return refuse(Code::unauthorized, "Account {} may not buy capacity as '{}'. The operator can allow it.",
                account, name_of(form));
}

Decision<> check_quota(const Transaction& tx, const AccountId& account, Quota quota) {
  for (const Quota each : {quota, Quota::gpus}) {
    if (tx.quota_room(account, each, {tx.now(), kForever}) < 0) return over_quota(tx.state(), account, each);
  }
  return {};
}

Allowance allowance(const Transaction& tx, const AccountId& account, Quota quota, int gpus, Span span) {
  if (tx.state().find<Account>(account) == nullptr) return {0, quota};
  const int own = tx.quota_room(account, quota, span) / (quota == Quota::pod_gpus ? gpus : 1);
  const int by_gpus = gpus > 0 ? tx.quota_room(account, Quota::gpus, span) / gpus : own;
  return by_gpus < own ? Allowance{by_gpus, Quota::gpus} : Allowance{own, quota};
}

tl::unexpected<Refusal> over_quota(const State& state, const AccountId& account, Quota quota) {
  return refuse(
      Code::quota_exceeded,
      "This would take account {} over its '{}' quota of {} at one time. The operator can raise it.", account,
      name_of(quota), quota_limit(state, state.get<Account>(account), quota).value_or(0));
}

Decision<> check_count(std::string_view what, int count, int most) {
  if (count >= 1 && count <= most) return {};
  return refuse(Code::invalid_value, "{} must be from 1 to {}, not {}.", what, most, count);
}

Decision<> check_name(std::string_view what, const std::string& name, std::string_view punctuation) {
  const auto is_alphanumeric = [](unsigned char byte) { return byte < 0x80 && std::isalnum(byte) != 0; };
  const auto is_allowed = [&](char byte) {
    return is_alphanumeric(byte) || punctuation.find(byte) != std::string::npos;
  };
  if (!name.empty() && name.size() <= kMaxName && is_alphanumeric(name.front()) &&
      is_alphanumeric(name.back()) && std::all_of(name.begin(), name.end(), is_allowed)) {
    return {};
  }
  return refuse(Code::invalid_value,
                "{} must be 1 to {} letters and digits, with any of '{}' between them, not {}.", what,
                kMaxName, punctuation, quote(name));
}

Decision<> check_reason(const std::string& reason) {
  if (characters_in(reason) <= kMaxReason) return {};
  return refuse(Code::invalid_value, "A reason can be at most {} characters long.", kMaxReason);
}

Decision<> check_pod_resources(std::int64_t millicpus, std::int64_t memory_mib) {
  if (std::min(millicpus, memory_mib) >= 0 && std::max(millicpus, memory_mib) <= kMaxPodResource) return {};
  return refuse(Code::invalid_value, "Millicpus and MiB of memory must each be from 0 to {}.",
                kMaxPodResource);
}

Decision<> check_pod_shape(const PodShape& shape) {
  BERTH_TRY(check_count("A pod's GPU count", shape.gpus, kMaxPodGpus));
  return check_pod_resources(shape.millicpus, shape.memory_mib);
}

Decision<> check_booking_length(const Policy& policy, Span span) {
  if (!policy.max_booking_length || span.length() <= *policy.max_booking_length) return {};
  const std::string limit = format_duration(*policy.max_booking_length);
  if (span.end == kForever)
    return refuse(Code::invalid_value,
                  "Nothing can be held here for longer than {}, so it needs an end date.", limit);
  return refuse(Code::invalid_value, "Nothing can be held here for longer than {}, and this would last {}.",
                limit, format_duration(span.length()));
}

Decision<> check_tags(const Tags& tags) {
  if (tags.size() > kMaxTags)
    return refuse(Code::too_many_tags, "A resource can have at most {} tags.", kMaxTags);
  for (const auto& [key, value] : tags) {
    if (key.empty() || characters_in(key) > kMaxTagKey) {
      return refuse(Code::invalid_value, "The tag key {} must be 1 to {} characters long.", quote(key),
                    kMaxTagKey);
    }
    if (characters_in(value) > kMaxTagValue) {
      return refuse(Code::invalid_value, "The value of tag {} is over {} characters long.", quote(key),
                    kMaxTagValue);
    }
    if (to_lower(key).starts_with("aws:")) {
      return refuse(Code::invalid_value, "The tag key {} is reserved: it begins with 'aws:'.", quote(key));
    }
  }
  return {};
}

Decision<> check_platform(const std::string& platform, const std::string& tenancy) {
  if (std::find(kPlatforms.begin(), kPlatforms.end(), platform) == kPlatforms.end()) {
    return refuse(Code::invalid_value, "{} is not an instance platform. The usual one is '{}'.",
                  quote(platform), kLinux);
  }
  if (tenancy != "default" && tenancy != "dedicated") {
    return refuse(Code::invalid_value, "Tenancy must be 'default' or 'dedicated', not {}.", quote(tenancy));
  }
  return {};
}

Decision<> check_tenancy(const Pool& pool, const std::string& tenancy) {
  if (pool.whole == nullptr || tenancy == "default") return {};
  return refuse(Code::unsupported,
                "{} shares its node, so its tenancy cannot be 'dedicated'. {} is the whole node.",
                pool.type->name, pool.whole->type->name);
}

Decision<> check_known_type(const State& state, const std::string& instance_type) {
  if (state.fleet().instance_types.contains(instance_type) || find_builtin_instance_type(instance_type))
    return {};
  return refuse(Code::invalid_value, "The instance type {} does not exist here.", quote(instance_type));
}

Decision<> check_known_zone(const State& state, const Caller& caller, const std::string& zone) {
  const auto first = state.pools().lower_bound({zone, ""});
  if (first == state.pools().end() || first->second.zone != zone) {
    return refuse(Code::invalid_value, "The availability zone {} does not exist here.", quote(zone));
  }
  if (!reaches(caller, first->second.region)) {
    return refuse(Code::invalid_value, "The availability zone {} is in region {}, not {}.", zone,
                  first->second.region, quote(caller.region));
  }
  return {};
}

Decision<Span> reservation_span(const State& state, std::optional<Time> start, Time end) {
  const Span span{std::max(state.now(), start.value_or(state.now())), end};
  if (span.start > state.now() + kReservationHorizon) {
    return refuse(Code::invalid_value, "The start date must be within {} days: no later than {}.",
                  kReservationHorizon / kDay, format_time(state.now() + kReservationHorizon));
  }
  if (span.empty()) {
    return refuse(Code::invalid_value, "The end date, {}, must be after {}.", format_time(end),
                  format_time(span.start));
  }
  return span;
}

Decision<const Pool*> pool_for(const State& state, const Caller& caller, const std::string& zone,
                               const std::string& instance_type) {
  BERTH_TRY(check_known_type(state, instance_type));
  if (!zone.empty()) BERTH_TRY(check_known_zone(state, caller, zone));
  if (const Pool* pool = state.find_pool(zone, instance_type)) return pool;
  std::vector<std::string> zones;
  for (const auto& [key, pool] : state.pools()) {
    if (pool.type->name == instance_type) zones.push_back(pool.zone);
  }
  const std::string offered = zones.empty() ? "no zone of this fleet" : join(zones, ", ");
  if (zone.empty())
    return refuse(Code::invalid_value, "Name a zone. {} is offered in {}.", instance_type, offered);
  return refuse(Code::unsupported, "{} is not offered in {}. It is offered in {}.", instance_type, zone,
                offered);
}

Decision<> check_may_change(const Caller& caller, const std::string& id, const std::string& user) {
  if (!caller.member || caller.user == user) return {};
  if (user.empty())
    return refuse(Code::unauthorized, "{} is the account's. Only an admin can change it.", id);
  return refuse(Code::unauthorized, "{} belongs to {}. Only they or an admin can change it.", id, user);
}

Decision<const Instance*> changeable_instance(const State& state, const Caller& caller,
                                              const InstanceId& id) {
  const Instance* instance = BERTH_TRY(own_instance(state, caller, id));
  BERTH_TRY(check_may_change(caller, id, instance->user));
  return instance;
}

Decision<const Reservation*> own_reservation(const State& state, const Caller& caller,
                                             const ReservationId& id) {
  const Reservation* reservation = BERTH_TRY(visible_reservation(state, caller, id));
  if (reservation->account != caller.account) {
    return refuse(Code::unauthorized, "{} is only shared with you. Its owner alone can change it.", id);
  }
  BERTH_TRY(check_may_change(caller, id, reservation->user));
  return reservation;
}

Decision<const Reservation*> own_live_reservation(const State& state, const Caller& caller,
                                                  const ReservationId& id) {
  const Reservation* reservation = BERTH_TRY(own_reservation(state, caller, id));
  if (reservation->finished())
    return refuse(Code::incorrect_state, "{} is {}.", id, name_of(reservation->state));
  return reservation;
}

Decision<const Account*> known_account(const State& state, const AccountId& id) {
  if (const auto* account = state.find<Account>(id)) return account;
  return refuse(Code::not_found, "The account {} does not exist.", quote(id));
}

Decision<const Cluster*> known_cluster(const State& state, const ClusterName& name) {
  if (const auto* cluster = state.find<Cluster>(name)) return cluster;
  return refuse(Code::not_found, "The cluster {} is not registered.", quote(name));
}

Decision<> check_scheduler(const Cluster& cluster, Scheduler wanted) {
  if (cluster.scheduler == wanted) return {};
  return refuse(Code::unsupported_operation, "The cluster {} was registered for {}.", cluster.id,
                wanted == Scheduler::slurm ? "Kubernetes, not Slurm" : "Slurm, which runs no pods");
}

Decision<const Cluster*> usable_cluster(const State& state, const AccountId& account,
                                        const ClusterName& name) {
  const auto* cluster = state.find<Cluster>(name);
  const auto is_granted = [&](const auto& grant) { return grant.second == account; };
  if (cluster != nullptr && std::ranges::any_of(cluster->grants, is_granted)) return cluster;
  if (cluster != nullptr && cluster->account == account) {
    if (cluster->scheduler == Scheduler::kubernetes) return cluster;
    return refuse(Code::not_found,
                  "Nobody could use it on {}: no user, group or account there is granted to your account.",
                  name);
  }
  return refuse(Code::not_found, "The cluster {} is not registered, or nothing in it is granted to you.",
                quote(name));
}

Decision<const IslandState*> island_of_known_node(const State& state, const std::string& name) {
  if (const IslandState* island = state.island_of_node(name)) return island;
  return refuse(Code::not_found, "The fleet has no node {}.", quote(name));
}

std::string holds_above(const State& state, const IslandState& island, Span span, int limit) {
  Names names;
  const auto look_at = [&](const auto& records) {
    for (const auto& [key, record] : records) {
      for_each_hold(*record, [&, &holder = *record](const std::string& name, Span held, int /*count*/) {
        if (name == island.name() && island.calendar.first_above(limit, held.intersect(span)))
          names.add_holder(state, holder);
      });
    }
  };
  look_at(island.reservations);
  look_at(island.instances);
  look_at(island.maintenance);
  for (const auto& [number, host] : island.hosts) {
    for (const Piece& piece : host.gpus.pieces(span)) {
      if (piece.load > 0 && island.calendar.first_above(limit, piece.span))
        names.add_slices(host, piece.span);
    }
  }
  return names.text();
}

std::string holder_named(const State& state, const Instance& occupant) {
  if (occupant.tenure == Tenure::slot) return occupant.reservation_id;
  Names names;
  names.add_holder(state, occupant);
  if (!occupant.is_lease()) return names.text();
  return fmt::format("{}, whose jobs may have the node until {}", names.text(),
                     zone_of(state.policy()).format(occupant.hold.end));
}

tl::unexpected<Refusal> no_capacity(const Pool& pool, std::optional<Form> form, int asked, int would_fit,
                                    const std::optional<std::string>& leases) {
  std::string cause =
      !form || pool.sells(*form) ? "" : fmt::format(" It is not sold there as '{}'.", name_of(*form));
  if (leases) cause += fmt::format(" {}.", *leases);
  return refuse(Code::insufficient_capacity, "There is not enough {} capacity in {} for {}: {} would fit.{}",
                pool.type->name, pool.zone, count_of(asked, "instance"), would_fit, cause);
}

}  // namespace berth::ledger
