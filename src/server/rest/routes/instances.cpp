// Instances can be read here. They are launched and ended through the EC2 protocol.

#include "api/instances.h"
#include "ledger/queries.h"
#include "ledger/reports/status.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

using ledger::Instance;

api::Instance view_instance(const ledger::State& state, const Instance& instance) {
  const ledger::Access access = access_of(state, instance);
  const bool on_demand = instance.tenure == ledger::Tenure::hold;
  const bool in_slot = instance.tenure == ledger::Tenure::slot;
  return {
      .id = instance.id,
      .account_id = instance.account,
      .instance_type = instance.instance_type,
      .region = instance.region,
      .zone = instance.zone,
      .state = to_api<api::InstanceState>(instance.state),
      .market = to_api<api::Market>(instance.machine().market),
      .reason = unless_empty(instance.reason),
      .island = unless_empty(instance.island),
      .node = unless_empty(instance.node),
      .reservation_id = unless_empty(instance.reservation_id),
      .interruptible = instance.tenure == ledger::Tenure::interruptible,
      .launched_at = instance.launched_at,
      .warn_at = unless_forever(instance.timetable.warn_at),
      .terminate_at = unless_forever(expected_end(instance, state.now())),
      .noticed = instance.noticed(),
      .tags = instance.tags,
      .account_name = account_name(state, instance.account).value_or(""),
      .target_reservation_id = unless_empty(instance.machine().target),
      .rate = instance.rate,
      .set_aside = to_api(instance.set_aside),
      .waiting_for = unless_empty(instance_waits_for(state, instance)),
      .address = unless_empty(access.address),
      .port = access.port != 0 ? std::optional(access.port) : std::nullopt,
      .login = unless_empty(access.login),
      .note = unless_empty(access.note),
      .gpus = instance.machine().gpus,
      .user = unless_empty(instance.user),
      .sublet_rate = instance.sublet_rate,
      .reclaim_idle_after_seconds = on_demand ? seconds_of(instance.activity.reclaim_after) : std::nullopt,
      .activity = in_slot ? std::nullopt : view_activity(instance.activity, state.now())};
}

PageOf<api::Instance> list_instances(const Exchange& exchange, const api::InstanceQuery& query,
                                     Reader& reader) {
  const std::string account =
      BERTH_TRY(chosen_account(exchange, reader, {query.account, query.all_accounts}));
  const store::Page page = BERTH_TRY(chosen_page(query, account));
  const std::string& reservation = query.reservation_id;
  ledger::Serial after = page.after;
  return read_page<api::Instance>(reader, page, [&](Work& work, auto& turn) -> ApiResult<> {
    OldestFirst live(work.state(), &ledger::Holdings::instances, page.account, after);
    for (; live.front() != nullptr && turn.has_time(); live.pop()) {
      const Instance& instance = *live.front();
      after = instance.serial;
      if (instance.role() == ledger::Role::machine &&
          (reservation.empty() || instance.reservation_id == reservation))
        turn.give({view_instance(work.state(), instance), instance.serial});
    }
    return {};
  });
}

ApiResult<api::Instance> get_instance(const Exchange& exchange, api::Empty, Work& work) {
  const std::string& id = exchange.in.path("id");
  const Instance* found = work.state().find<Instance>(id);
  const std::optional<Instance> past = found == nullptr ? work.past_instance(id) : std::nullopt;
  if (past) found = &*past;
  if (found != nullptr && found->role() == ledger::Role::machine &&
      exchange.principal.reaches(found->account)) {
    return view_instance(work.state(), *found);
  }
  return tl::unexpected(to_error(own_instance(work.state(), exchange.caller(), id).error()));
}

}  // namespace

Routes instance_routes() {
  return {
      route<api::kListInstances, list_instances>(Permission::account),
      route<api::kGetInstance, get_instance>(Permission::account),
  };
}

}  // namespace berth::server::rest
