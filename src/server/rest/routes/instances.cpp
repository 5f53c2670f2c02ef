// Instances can be read here. They are launched and ended through the EC2 protocol.

#include "base/core/text.h"
#include "ledger/queries.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

// It outlives its reservation if it held its node before that, or if nobody needed the node in time.
Time expected_end(const ledger::Instance& instance, Time now) {
  const bool runs_on = instance.holds_for_ever() || instance.timetable.terminate_at <= now;
  return runs_on ? instance.terminate_at : std::min(instance.terminate_at, instance.timetable.terminate_at);
}

using ledger::Instance;

std::string failures_so_far(int nodes) {
  return nodes > 0 ? fmt::format(", after {} failed", count_of(nodes, "node")) : "";
}

// What keeps it from running, or from being gone.
std::string waiting_for(const ledger::State& state, const Instance& instance) {
  if (instance.state != ledger::InstanceState::pending && !instance.leaving()) return {};
  const auto* node = state.find<ledger::Node>(instance.node);
  const std::string failures =
      instance.leaving() ? "" : failures_so_far(instance.nodes_tried - (node != nullptr ? 1 : 0));
  if (node == nullptr) return "a node to be released" + failures;
  if (node->orders.empty()) return {};
  return fmt::format("the node driver's \"{}\" on {}{}", ledger::name_of(node->orders.front().action),
                     node->id, failures);
}

Json view_instance(const ledger::State& state, const Instance& instance) {
  return Json::object({{"id", instance.id},
                       {"account_id", instance.account},
                       {"instance_type", instance.instance_type},
                       {"region", instance.region},
                       {"zone", instance.zone},
                       {"state", view(instance.state)},
                       {"market", view(instance.market)},
                       {"reason", or_null(instance.reason)},
                       {"island", or_null(instance.island)},
                       {"node", or_null(instance.node)},
                       {"reservation_id", or_null(instance.reservation_id)},
                       {"interruptible", instance.tenure == ledger::Tenure::interruptible},
                       {"launched_at", view(instance.launched_at)},
                       {"warn_at", view(instance.timetable.warn_at)},
                       {"terminate_at", view(expected_end(instance, state.now()))},
                       {"noticed", instance.noticed()},
                       {"tags", view(instance.tags)},
                       {"account_name", account_name(state, instance.account)},
                       {"target_reservation_id", or_null(instance.target)},
                       {"rate", view(instance.rate)},
                       {"set_aside", view(instance.set_aside)},
                       {"waiting_for", or_null(waiting_for(state, instance))}});
}

Answer list_instances(const Exchange& exchange, Reader& reader) {
  const store::Page page = BERTH_TRY(chosen_page(exchange, reader));
  const std::string& reservation = exchange.in.text("reservation_id");
  ledger::Serial after = page.after;
  return read_page(reader, "instances", page, [&](Work& work, Turn<Item>& turn) -> ApiResult<> {
    OldestFirst live(work.state(), &ledger::Holdings::instances, page.account, after);
    for (; live.front() != nullptr && turn.has_time(); live.pop()) {
      const Instance& instance = *live.front();
      after = instance.serial;
      if (instance.role == ledger::Role::machine &&
          (reservation.empty() || instance.reservation_id == reservation))
        turn.give({view_instance(work.state(), instance), instance.serial});
    }
    return {};
  });
}

Answer get_instance(const Exchange& exchange, Work& work) {
  const std::string& id = exchange.in.text("id");
  const Instance* found = work.state().find<Instance>(id);
  const std::optional<Instance> past = found == nullptr ? work.past_instance(id) : std::nullopt;
  if (past) found = &*past;
  if (found != nullptr && found->role == ledger::Role::machine &&
      (exchange.actor.is_operator || found->account == exchange.actor.account)) {
    return view_instance(work.state(), *found);
  }
  return tl::unexpected(to_error(own_instance(work.state(), exchange.caller(), id).error()));
}

}  // namespace

Routes instance_routes() {
  using namespace field;
  return {
      {"GET", "/v1/instances", "listInstances", Access::account, nullptr,
       paged({text("reservation_id"), text("account"), boolean("all_accounts")}), in_turns<list_instances>},
      {"GET", "/v1/instances/{id}", "getInstance", Access::account, get_instance},
  };
}

}  // namespace berth::server::rest
