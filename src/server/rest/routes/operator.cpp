// The rest of the operator's work: revoking, the clock, what is set aside, and backups.

#include "api/admin.h"
#include "server/rest/context.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

ApiResult<api::Revocation> revoke(const Exchange& exchange, const api::NewRevocation& request, Work& work) {
  const auto* instance = work.state().find<ledger::Instance>(request.id);
  if (instance != nullptr && instance->hosts_machines() && !work.state().set_aside().contains(request.id)) {
    return invalid(
        fmt::format("{} stands for a shared node. Cancel the machines on it, or fail the node.", request.id));
  }
  const Money refund = BERTH_TRY(
      carry_out(exchange.in, work, ledger::Revoke{request.id, request.only_if_waiting.value_or(false)}));
  if (!request.dry_run) {
    const std::string reason = request.reason.empty() ? "" : ": " + request.reason;
    work.audit(request.id, fmt::format("refunded {}{}", format_money(refund), reason));
  }
  return api::Revocation{request.id, refund, request.dry_run};
}

ApiResult<api::Clock> move_clock(const Exchange& /*exchange*/, const api::ClockMove& request, Work& work) {
  const std::array given{request.set.has_value(), request.advance.has_value(), request.confirm.has_value()};
  if (std::ranges::count(given, true) != 1) {
    return invalid("Give either set or advance, or else confirm.");
  }
  if (request.confirm) {
    BERTH_TRY(granted(work.confirm_clock(*request.confirm)));
    return api::Clock{work.real_time()};
  }
  const Time target = request.set ? *request.set : work.clock_target() + *request.advance;
  BERTH_TRY(granted(work.move_clock(target)));
  return api::Clock{target};
}

api::SetAsideRecord view_set_aside(const ledger::State& state, const std::string& id) {
  using enum api::RecordKind;
  const auto entry = [&](api::RecordKind kind, const std::string& account, const ledger::SetAside& mark) {
    return api::SetAsideRecord{id, kind, unless_empty(account), mark.since, mark.reason};
  };
  if (const auto* it = state.find<ledger::Instance>(id)) return entry(instance, it->account, it->set_aside);
  if (const auto* it = state.find<ledger::Maintenance>(id)) return entry(maintenance, "", it->set_aside);
  if (const auto* it = state.find<ledger::Budget>(id)) return entry(budget, it->account, it->set_aside);
  if (const auto* it = state.find<ledger::WaitingRequest>(id))
    return entry(request, it->account, it->set_aside);
  const auto& it = state.get<ledger::Reservation>(id);
  return entry(reservation, it.account, it.set_aside);
}

ListOf<api::SetAsideRecord> list_set_aside(const Exchange& /*exchange*/, api::Empty, Reader& reader) {
  std::string after;
  return read_list<api::SetAsideRecord>(reader, [&](Work& work, auto& turn) -> ApiResult<> {
    const std::set<std::string>& ids = work.state().set_aside();
    for (auto id = ids.upper_bound(after); id != ids.end() && turn.has_time(); ++id) {
      after = *id;
      turn.give({view_set_aside(work.state(), *id)});
    }
    return {};
  });
}

// The caller names no path, so a stolen key cannot write wherever the server can.
void back_up(const ExchangePtr& exchange, api::Empty) {
  const auto record = [](Work& work) -> ApiResult<service::Reply> {
    work.audit("database");
    return service::Reply{};
  };
  exchange->submit(record, [exchange](const service::Reply&) {
    exchange->context.service.backup([exchange](const Result<std::string>& path) {
      if (!path) return exchange->fail({"BackupFailed", path.error().message, 409});
      exchange->reply(json_reply(api::Backup{*path}));
    });
  });
}

}  // namespace

Routes operator_routes() {
  return {
      route<api::kRevoke, revoke>(Permission::operator_only),
      route<api::kMoveClock, move_clock>(Permission::operator_only),
      route<api::kListSetAside, list_set_aside>(Permission::auditor),
      route<api::kBackUp, back_up>(Permission::operator_only),
  };
}

}  // namespace berth::server::rest
