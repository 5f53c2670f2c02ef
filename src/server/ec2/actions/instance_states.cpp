#include "server/ec2/action.h"
#include "server/ec2/instance_view.h"
#include "server/ec2/lookup.h"

namespace berth::server::ec2 {
namespace {

using ledger::Instance;
using ledger::InstanceState;
using Ids = std::vector<std::string>;
using StateChanges = std::vector<ledger::InstanceStateChange>;

ApiResult<Ids> read_ids(const Params& params) {
  Ids ids = BERTH_TRY(kInstanceId.read_list(params, "InstanceId"));
  if (ids.empty()) return missing("InstanceId");
  return ids;
}

// How a node is shut down is the driver's business, and it has a timeout.
ApiResult<> accept_force_flags(const Params& params) {
  BERTH_TRY(params.boolean("Force"));
  BERTH_TRY(params.boolean("SkipOsShutdown"));
  return {};
}

ApiResult<> write_changes(XmlWriter& xml, const StateChanges& changes) {
  xml.list("instancesSet", changes, [&](const ledger::InstanceStateChange& change) {
    xml.text("instanceId", change.id);
    write_state(xml, "currentState", change.current);
    write_state(xml, "previousState", change.previous);
  });
  return {};
}

ApiResult<Step> start_instances(const Params& params) {
  const ledger::StartInstances command{.ids = BERTH_TRY(read_ids(params)),
                                       .max_sublet_rate = BERTH_TRY(read_price(params, "MaxSubletRate"))};
  return [command](Context& context) -> ApiResult<> {
    for (const std::string& id : command.ids) {
      BERTH_TRY(check_not_history<Instance>(context, id));
      const auto& instance = context.state().get<Instance>(id);
      if (instance.state != InstanceState::stopped || instance.machine().target.empty()) continue;
      BERTH_TRY(check_target_not_history(context, instance.machine().target));
    }
    return write_changes(context.xml, BERTH_TRY(context.execute(command)));
  };
}

ApiResult<Step> stop_instances(const Params& params) {
  const Ids ids = BERTH_TRY(read_ids(params));
  BERTH_TRY(accept_force_flags(params));
  BERTH_TRY(refuse_if_true(params, "Hibernate", "instances cannot hibernate here"));
  return [ids](Context& context) -> ApiResult<> {
    for (const std::string& id : ids) BERTH_TRY(check_not_history<Instance>(context, id));
    return write_changes(context.xml, BERTH_TRY(context.execute(ledger::StopInstances{.ids = ids})));
  };
}

ApiResult<Step> terminate_instances(const Params& params) {
  const Ids ids = BERTH_TRY(read_ids(params));
  BERTH_TRY(accept_force_flags(params));
  return [ids](Context& context) -> ApiResult<> {
    ledger::TerminateInstances command;
    StateChanges already_over;
    for (const std::string& id : ids) {
      const auto instance = BERTH_TRY(find_record<Instance>(context, id));
      if (instance.state == InstanceState::terminated) {
        already_over.push_back({id, instance.state, instance.state});
      } else {
        command.ids.push_back(id);
      }
    }
    StateChanges changes;
    if (!command.ids.empty()) changes = BERTH_TRY(context.execute(std::move(command)));
    changes.insert(changes.end(), already_over.begin(), already_over.end());
    return write_changes(context.xml, changes);
  };
}

}  // namespace

Actions instance_state_actions() {
  return {{"StartInstances", Permission::member, Effect::changes, start_instances},
          {"StopInstances", Permission::member, Effect::changes, stop_instances},
          {"TerminateInstances", Permission::member, Effect::changes, terminate_instances}};
}

}  // namespace berth::server::ec2
