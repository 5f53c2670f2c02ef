// The rest of the operator's work: cancelling, the sandbox's clock, the audit trail and backups.

#include <filesystem>

#include "os/file.h"
#include "server/api/lookup.h"
#include "server/api/parts.h"
#include "server/api/views.h"

namespace berth::server::api {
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
  if (in.has("set") == in.has("advance")) return invalid("Give either set or advance.");
  const Time target = in.has("set") ? *in.time("set") : work.clock_target() + *in.duration("advance");
  BERTH_TRY(granted(work.move_clock(target)));
  return Json::object({{"time", view(target)}});
}

Answer list_audit(const Exchange& exchange, Work& work) {
  std::string account;
  if (exchange.in.has("account")) account = BERTH_TRY(chosen_account(exchange, work.state()));
  store::Page page = BERTH_TRY(chosen_page(exchange.in, account));
  Listing listing(page);
  ++page.limit;
  for (const store::AuditEntry& entry : work.audit_trail(page)) {
    if (!listing.wants(entry.serial)) break;
    listing.add(Json::object({{"time", view(entry.time)},
                              {"account_id", entry.account},
                              {"key_id", entry.key_id},
                              {"action", entry.action},
                              {"resources", entry.resources},
                              {"detail", entry.detail},
                              {"request_id", entry.request_id}}));
  }
  return std::move(listing).finish("records");
}

// The caller never names a path, so a stolen key cannot write wherever the server can.
std::string backup_folder(const std::string& data_folder, Time now) {
  std::string stamp = format_time(now);
  std::erase_if(stamp, [](char letter) { return letter == '-' || letter == ':'; });
  std::error_code ignored;
  const std::string stem =
      (std::filesystem::absolute(data_folder, ignored) / "backups" / stamp).lexically_normal();
  std::string folder = stem;
  for (int copy = 2; os::exists(folder) || os::exists(folder + ".partial"); ++copy) {
    folder = fmt::format("{}-{}", stem, copy);
  }
  return folder;
}

// A folder gets its name only once it is whole.
Result<> finish_backup(const std::string& data_folder, const std::string& partial,
                       const std::string& folder) {
  const auto copy = [&](const char* name) -> Result<> {
    constexpr std::size_t kLongestKeyFile = std::size_t{1} << 20;
    const std::string contents = BERTH_TRY(os::read_file(data_folder + name, kLongestKeyFile));
    return os::write_file(partial + name, contents);
  };
  BERTH_TRY(copy("/master.key"));
  if (os::exists(data_folder + "/credentials")) BERTH_TRY(copy("/credentials"));
  std::error_code error;
  std::filesystem::rename(partial, folder, error);
  if (error) return fail("cannot rename {}: {}", partial, error.message());
  return {};
}

void copy_database(const ExchangePtr& exchange, const std::string& folder) {
  JsonApi::Parts& parts = exchange->parts;
  if (parts.backing_up.exchange(true))
    return exchange->fail({"Conflict", "A backup is being made already.", 409});
  const std::string partial = folder + ".partial";
  const auto finish = [exchange, partial, folder](Result<> copied) {
    if (copied) copied = finish_backup(exchange->parts.data_folder, partial, folder);
    std::error_code ignored;
    if (!copied) std::filesystem::remove_all(partial, ignored);
    exchange->parts.backing_up = false;
    if (!copied) return exchange->fail({"BackupFailed", copied.error().message, 409});
    exchange->reply(json_reply(Json::object({{"path", folder}})));
  };
  if (const Result<> made = os::make_directories(partial); !made) return finish(made);
  parts.service.backup(partial + "/berth.db", finish);
}

void back_up(const ExchangePtr& exchange) {
  const auto record = [exchange](Work& work) -> ApiResult<service::Reply> {
    const std::string folder = backup_folder(exchange->parts.data_folder, work.real_time());
    work.audit("backup", folder);
    return service::Reply{.body = folder};
  };
  exchange->submit(record, [exchange](const service::Reply& named) { copy_database(exchange, named.body); });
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
      {"POST", "/v1/admin/clock", "moveClock", kOperator, move_clock, {instant("set"), duration("advance")}},
      {"GET", "/v1/admin/audit", "listAudit", kOperator, list_audit, paged({text("account")})},
      {"POST", "/v1/admin/backups", "backUp", kOperator, nullptr, {}, back_up},
  };
}

}  // namespace berth::server::api
