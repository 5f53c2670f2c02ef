// Launching, starting, stopping and terminating machines.

#include "ledger/compute/admission.h"
#include "ledger/engine/checks.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/model/names.h"
#include "ledger/nodes/handover.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

using StateChanges = std::vector<InstanceStateChange>;

tl::unexpected<Refusal> wrong_state(const Instance& instance, std::string_view action) {
  return refuse(Code::incorrect_instance_state, "{} is {}, so it cannot be {}.", instance.id,
                name_of(instance.state), action);
}

template <typename Act>
Decision<StateChanges> change_each(Transaction& tx, const Caller& caller, const std::vector<std::string>& ids,
                                   Act act) {
  BERTH_TRY(check_count("The number of instances", static_cast<int>(ids.size()), kMaxInstanceCount));
  StateChanges changes;
  for (const std::string& id : ids) {
    const Instance& instance = *BERTH_TRY(own_instance(tx.state(), caller, id));
    const InstanceState previous = instance.state;
    BERTH_TRY(act(instance));
    changes.push_back({id, previous, instance.state});
  }
  return changes;
}

Decision<> start(Transaction& tx, const Instance& instance) {
  if (instance.live()) return {};
  if (instance.state != InstanceState::stopped) return wrong_state(instance, "started");
  if (!instance.target.empty() && !visible_reservation(tx.state(), {instance.account}, instance.target)) {
    return refuse(Code::incorrect_state, "{} targets {}, which is gone. Give it another target, or none.",
                  instance.id, instance.target);
  }
  const std::vector<Seat> seats = BERTH_TRY(find_seats(tx, instance, 1, 1));
  tx.edit(instance, [&](Instance& draft) {
    draft.state = InstanceState::pending;
    draft.launched_at = draft.changed_at = tx.now();
    draft.ends_with_slot = false;
    take_seat(tx, draft, seats.front());
  });
  return {};
}

}  // namespace

Decision<std::vector<Instance>> decide(Transaction& tx, const RunInstances& command) {
  BERTH_TRY(check_count("MinCount", command.min_count, kMaxInstanceCount));
  if (command.max_count < command.min_count) {
    return refuse(Code::invalid_value, "MaxCount, {}, must be at least MinCount.", command.max_count);
  }
  BERTH_TRY(check_platform(command.platform, command.tenancy));
  BERTH_TRY(check_tags(command.tags));
  Instance model{.account = command.caller.account,
                 .region = command.caller.region,
                 .zone = command.zone,
                 .instance_type = command.instance_type,
                 .platform = command.platform,
                 .tenancy = command.tenancy,
                 .market = command.market,
                 .preference = command.preference,
                 .target = command.target,
                 .client_token = command.client_token,
                 .details = command.details,
                 .tags = command.tags};
  const std::vector<Seat> seats =
      BERTH_TRY(find_seats(tx, model, command.min_count, std::min(command.max_count, kMaxInstanceCount)));
  retire_surplus(tx, model.account);
  model.batch_id = tx.id_for("r", tx.next_serial());
  std::vector<Instance> launched;
  for (const Seat& seat : seats) {
    Instance draft = draft_instance(tx, *seat.island, model);
    draft.launch_index = static_cast<int>(launched.size());
    take_seat(tx, draft, seat);
    launched.push_back(tx.put(std::move(draft)));
  }
  return launched;
}

Decision<StateChanges> decide(Transaction& tx, const StartInstances& command) {
  return change_each(tx, command.caller, command.ids,
                     [&](const Instance& instance) { return start(tx, instance); });
}

Decision<StateChanges> decide(Transaction& tx, const StopInstances& command) {
  return change_each(tx, command.caller, command.ids, [&](const Instance& instance) -> Decision<> {
    if (instance.market == Market::spot) {
      return refuse(Code::unsupported_operation, "{} is a spot instance, which can only be terminated.",
                    instance.id);
    }
    if (instance.state == InstanceState::stopping || instance.state == InstanceState::stopped) return {};
    if (instance.state != InstanceState::running) return wrong_state(instance, "stopped");
    if (tx.state().holdings(instance.account).stopped >= most_dormant(tx.state())) {
      return refuse(Code::quota_exceeded,
                    "An account can have at most {} stopped instances. Terminate some, or these.",
                    most_dormant(tx.state()));
    }
    stop(tx, instance, kByUser);
    return {};
  });
}

Decision<StateChanges> decide(Transaction& tx, const TerminateInstances& command) {
  return change_each(tx, command.caller, command.ids, [&](const Instance& instance) -> Decision<> {
    terminate(tx, instance, kByUser);
    return {};
  });
}

Decision<> decide(Transaction& tx, const RetargetInstance& command) {
  const Instance& instance = *BERTH_TRY(own_instance(tx.state(), command.caller, command.id));
  if (instance.state != InstanceState::stopped)
    return wrong_state(instance, "retargeted until it has stopped");
  Instance draft = instance;
  draft.preference = command.preference;
  draft.target = command.target;
  BERTH_TRY(check_target(tx.state(), draft));
  tx.put(std::move(draft));
  return {};
}

Decision<> decide(Transaction& tx, const SetLaunchDetails& command) {
  const Instance& instance = *BERTH_TRY(own_instance(tx.state(), command.caller, command.id));
  tx.edit(instance, [&](Instance& draft) { draft.details = command.details; });
  return {};
}

}  // namespace berth::ledger
