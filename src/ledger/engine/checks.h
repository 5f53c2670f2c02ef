#pragma once

// Refusals that several commands share.

#include <string>
#include <string_view>

#include "ledger/engine/transaction.h"
#include "ledger/model/commands.h"

namespace berth::ledger {

inline bool reaches(const Caller& caller, const std::string& region) {
  return caller.region.empty() || caller.region == region;
}

// On-demand work has no end, so none is admitted where the policy limits how long anything is held.
inline bool sells_on_demand(const State& state, const IslandState& island) {
  return island.sells(Form::on_demand) && !state.policy().max_booking_length;
}

bool may_buy(const State& state, const AccountId& account, Form form);
Decision<> check_not_suspended(const State& state, const AccountId& account);

// Both of those. Work that has lost its slot asks only the first, since suspension must not put it at risk.
Decision<> check_may_buy(const State& state, const AccountId& account, Form form);

// After the fact: whether what the decision has added to the account's use is within that quota, and
// within its quota of GPUs.
Decision<> check_quota(const Transaction& tx, const AccountId& account, Quota quota);

// Before the fact: how many more, of `gpus` each, those two quotas allow, and which of them allows fewer.
struct Allowance {
  int count = 0;
  Quota quota{};
};
Allowance allowance(const Transaction& tx, const AccountId& account, Quota quota, int gpus, Span span);
tl::unexpected<Refusal> over_quota(const State& state, const AccountId& account, Quota quota);

Decision<> check_count(std::string_view what, int count, int most);
// Letters, digits and the given punctuation.
Decision<> check_name(std::string_view what, const std::string& name, std::string_view punctuation);
Decision<> check_reason(const std::string& reason);
Decision<> check_pod_resources(std::int64_t millicpus, std::int64_t memory_mib);
Decision<> check_pod_shape(const PodShape& shape);
Decision<> check_booking_length(const Policy& policy, Span span);  // against max_booking_length
Decision<> check_tags(const Tags& tags);
Decision<> check_platform(const std::string& platform, const std::string& tenancy);
Decision<> check_tenancy(const Pool& pool, const std::string& tenancy);
Decision<> check_known_type(const State& state, const std::string& instance_type);
Decision<> check_known_zone(const State& state, const Caller& caller, const std::string& zone);

// From an optional start, which is now if absent or past, to an end after it.
Decision<Span> reservation_span(const State& state, std::optional<Time> start, Time end);

Decision<const Pool*> pool_for(const State& state, const Caller& caller, const std::string& zone,
                               const std::string& instance_type);

// Whether the caller's role lets them change the thing of their account's that has this user's name.
Decision<> check_may_change(const Caller& caller, const std::string& id, const std::string& user);

// These find only what the caller may change.
Decision<const Instance*> changeable_instance(const State& state, const Caller& caller, const InstanceId& id);
Decision<const Reservation*> own_reservation(const State& state, const Caller& caller,
                                             const ReservationId& id);

// The caller's own, and not finished.
Decision<const Reservation*> own_live_reservation(const State& state, const Caller& caller,
                                                  const ReservationId& id);

Decision<const Account*> known_account(const State& state, const AccountId& id);
Decision<const Cluster*> known_cluster(const State& state, const ClusterName& name);

// One that the account owns, or has been granted a namespace of.
Decision<> check_scheduler(const Cluster& cluster, Scheduler wanted);
Decision<const Cluster*> usable_cluster(const State& state, const AccountId& account,
                                        const ClusterName& name);
Decision<const IslandState*> island_of_known_node(const State& state, const std::string& name);

// `leases` is what leases_in_the_way() says.
tl::unexpected<Refusal> no_capacity(const Pool& pool, std::optional<Form> form, int asked, int would_fit,
                                    const std::optional<std::string>& leases = {});

// For the operator: the ids of what holds the island while, within the span, its load is above the limit.
std::string holds_above(const State& state, const IslandState& island, Span span, int limit);

// For the operator: whose right the node's occupant uses. Pod hosts are hidden, so one is named by the
// reservations that it carries, and otherwise by its cluster.
std::string holder_named(const State& state, const Instance& occupant);

}  // namespace berth::ledger
