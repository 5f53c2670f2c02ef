#include "store/flat_records.h"

#include "base/core/text.h"

namespace berth::store {

ledger::Reservation upgrade(FlatReservation flat) {
  ledger::Terms& terms = flat.common.terms;
  if (flat.form == Form::blocks) {
    terms = ledger::BlockTerms{flat.options.platform, flat.shared_with, flat.periods};
  } else if (flat.form == Form::subscriptions) {
    terms = ledger::SubscriptionTerms{flat.tied_to_island, flat.periods, flat.instalments};
  } else if (flat.form == Form::pods) {
    flat.pods.hourly = flat.hourly;
    terms = flat.pods;
  } else {
    terms = ledger::CapacityTerms{flat.options, flat.shared_with, flat.hourly, flat.review};
  }
  return std::move(flat.common);
}

ledger::Instance upgrade(FlatInstance flat) {
  ledger::Instance& instance = flat.common;
  if (flat.role == ledger::Role::machine) {
    const auto is_set = [&](const char* name) {
      const auto& settings = flat.machine.details.settings;
      return settings.contains(name) && to_lower(settings.at(name)) == "true";
    };
    flat.machine.protection = {is_set("DisableApiStop"), is_set("DisableApiTermination")};
    // The reason for a stop was kept until the machine ran again, and was the only sign of a restart.
    flat.machine.restarting =
        instance.state == ledger::InstanceState::pending && !instance.reason_code.empty();
    instance.use = std::move(flat.machine);
    return std::move(instance);
  }
  // Giving up was recorded as having tried three nodes.
  flat.host.membership.gave_up = instance.node.empty() && instance.nodes_tried >= 3;
  instance.use = flat.host;
  if (flat.role == ledger::Role::cluster_node) instance.use = ledger::ClusterNode{flat.host.membership};
  return std::move(instance);
}

ledger::Node upgrade(FlatNode flat) {
  if (flat.occupant.starts_with("mw-")) {
    flat.common.occupant = ledger::MaintenanceId(flat.occupant);
  } else if (!flat.occupant.empty()) {
    flat.common.occupant = ledger::InstanceId(flat.occupant);
  }
  return std::move(flat.common);
}

}  // namespace berth::store
