// The rest of the operator's work: cancelling, the clock, what is set aside, the audit trail and backups.

#include "server/rest/listing.h"
#include "server/rest/lookup.h"
#include "server/rest/parts.h"
#include "server/rest/routes/audit.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

Answer revoke(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  const Money refund = BERTH_TRY(carry_out(in, work, ledger::Revoke{in.text("id")}));
  if (!in.flag("dry_run")) {
    const std::string reason = in.text("reason").empty() ? "" : ": " + in.text("reason");
    work.audit(in.text("id"), fmt::format("refunded {}{}", format_money(refund), reason));
  }
  return Json::object({{"id", in.text("id")}, {"refund", view(refund)}, {"dry_run", in.flag("dry_run")}});
}

Answer move_clock(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  if (std::ranges::count(std::array{in.has("set"), in.has("advance"), in.has("confirm")}, true) != 1) {
    return invalid("Give either set or advance, or else confirm.");
  }
  if (in.has("confirm")) {
    BERTH_TRY(granted(work.confirm_clock(*in.time("confirm"))));
    return Json::object({{"time", view(work.real_time())}});
  }
  const Time target = in.has("set") ? *in.time("set") : work.clock_target() + *in.duration("advance");
  BERTH_TRY(granted(work.move_clock(target)));
  return Json::object({{"time", view(target)}});
}

Json view_set_aside(const ledger::State& state, const std::string& id) {
  const auto entry = [&](std::string_view kind, const std::string& account, const ledger::SetAside& mark) {
    return Json::object({{"id", id},
                         {"kind", kind},
                         {"account_id", or_null(account)},
                         {"since", view(mark.since)},
                         {"reason", mark.reason}});
  };
  if (const auto* it = state.find<ledger::Instance>(id)) return entry("instance", it->account, it->set_aside);
  if (const auto* it = state.find<ledger::Maintenance>(id)) return entry("maintenance", "", it->set_aside);
  const auto& reservation = state.get<ledger::Reservation>(id);
  return entry("reservation", reservation.account, reservation.set_aside);
}

Answer list_set_aside(const Exchange& /*exchange*/, Reader& reader) {
  std::string after;
  return read_whole(reader, "set_aside", [&](Work& work, Turn<Item>& turn) -> ApiResult<> {
    const std::set<std::string>& ids = work.state().set_aside();
    for (auto id = ids.upper_bound(after); id != ids.end() && turn.has_time(); ++id) {
      after = *id;
      turn.give({view_set_aside(work.state(), *id)});
    }
    return {};
  });
}

// The caller names no path, so a stolen key cannot write wherever the server can.
void back_up(const ExchangePtr& exchange) {
  const auto record = [](Work& work) -> ApiResult<service::Reply> {
    work.audit("database");
    return service::Reply{};
  };
  exchange->submit(record, [exchange](const service::Reply&) {
    exchange->parts.service.backup([exchange](const Result<std::string>& path) {
      if (!path) return exchange->fail({"BackupFailed", path.error().message, 409});
      exchange->reply(json_reply(Json::object({{"path", *path}})));
    });
  });
}

}  // namespace

Routes operator_routes() {
  using namespace field;
  constexpr Access kOperator = Access::operator_only;
  return {
      {"POST",
       "/v1/admin/revocations",
       "revoke",
       kOperator,
       revoke,
       {required(text("id")), text("reason"), boolean("dry_run")}},
      {"POST",
       "/v1/admin/clock",
       "moveClock",
       kOperator,
       move_clock,
       {instant("set"), duration("advance"), instant("confirm")}},
      {"GET", "/v1/admin/audit", "listAudit", kOperator, nullptr,
       paged({text("account"), text("resource"), boolean("newest_first")}), in_turns<list_audit>},
      {"GET", "/v1/admin/set-aside", "listSetAside", kOperator, nullptr, {}, in_turns<list_set_aside>},
      {"POST", "/v1/admin/backups", "backUp", kOperator, nullptr, {}, back_up},
  };
}

}  // namespace berth::server::rest
