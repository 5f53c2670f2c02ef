// The audit trail, with the names that its ids stand for.

#include <algorithm>
#include <limits>

#include "api/admin.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"
#include "service/identity/directory.h"

namespace berth::server::rest {
namespace {

using store::AuditEntry;

std::string owner_of_subject(Work& work, const AuditEntry& entry) {
  if (entry.resources.empty()) return {};
  const std::string& id = entry.resources.front();
  const ledger::State& state = work.state();
  if (state.find<ledger::Account>(id) != nullptr) return id;
  if (const auto* key = work.directory().find_key(id)) return key->account;
  if (const auto* reservation = state.find<ledger::Reservation>(id)) return reservation->account;
  if (const auto* instance = state.find<ledger::Instance>(id)) return instance->account;
  if (const auto* request = state.find<ledger::WaitingRequest>(id)) return request->account;
  // Only a revocation ends what is another account's, so no other entry is worth a read of history.
  if (entry.action != "revoke") return {};
  if (const auto reservation = work.past_reservation(id)) return reservation->account;
  if (const auto request = work.past_request(id)) return request->account;
  const auto instance = work.past_instance(id);
  return instance ? instance->account : "";
}

api::AuditRecord view_audit_entry(Work& work, const AuditEntry& entry) {
  const service::AccessKey* key = work.directory().find_key(entry.key_id);
  return {.time = entry.time,
          .account_id = entry.account,
          .key_id = entry.key_id,
          .action = entry.action,
          .resources = entry.resources,
          .detail = entry.detail,
          .request_id = entry.request_id,
          .account_name = account_name(work.state(), entry.account),
          .key_name = key == nullptr ? std::nullopt : std::optional(key->name),
          .owner_name = account_name(work.state(), owner_of_subject(work, entry)),
          .user = unless_empty(entry.user)};
}

bool is_asked_for(const api::AuditQuery& query, const AuditEntry& entry) {
  return (query.user.empty() || entry.user == query.user) &&
         (query.resource.empty() || std::ranges::count(entry.resources, query.resource) > 0);
}

// The entries that one page looks at, before any filter: at most `limit` after `after` and up to `last`.
struct AuditRange {
  store::Page page;
  ledger::Serial last = std::numeric_limits<ledger::Serial>::max();
  std::optional<ledger::Serial> next;
};

// The store reads only forwards, so this takes the `limit` serials that end at the cursor.
AuditRange range_backwards(Work& work, const store::Page& page) {
  AuditRange range{page, page.after > 0 ? page.after : work.last_audit_entry()};
  range.page.after = range.last - std::min<ledger::Serial>(range.last, page.limit);
  const std::vector<AuditEntry> oldest = work.audit_trail({page.account, 0, 1});
  if (!oldest.empty() && oldest.front().serial <= range.page.after) range.next = range.page.after;
  return range;
}

// Uses up the range. If entries are left beyond its limit, says where the next page starts.
void give_entries(Work& work, AuditRange& range, const api::AuditQuery& query, Turn<api::AuditRecord>& turn) {
  store::Page& page = range.page;
  while (turn.has_time()) {
    const std::vector<AuditEntry> entries = work.audit_trail({page.account, page.after, kStoredRowsPerRead});
    for (const AuditEntry& entry : entries) {
      if (entry.serial > range.last) return;
      if (page.limit == 0) {
        range.next = page.after;
        return;
      }
      --page.limit;
      page.after = entry.serial;
      if (is_asked_for(query, entry)) turn.give(view_audit_entry(work, entry));
    }
    if (entries.size() < kStoredRowsPerRead) return;
  }
}

// A page that is filtered, or read newest first, may be short or empty before the end.
PageOf<api::AuditRecord> list_audit(const Exchange& exchange, const api::AuditQuery& query, Reader& reader) {
  const bool backwards = query.newest_first;
  AuditRange range;
  BERTH_TRY(reader.look([&](Work& work) -> ApiResult<> {
    std::string account;
    if (query.account) account = BERTH_TRY(chosen_account(exchange, work.state(), {query.account}));
    const store::Page page = BERTH_TRY(chosen_page(query, account));
    range = backwards ? range_backwards(work, page) : AuditRange{page};
    return {};
  }));
  const auto produce = [&](Work& work, Turn<api::AuditRecord>& turn) -> ApiResult<> {
    give_entries(work, range, query, turn);
    return {};
  };
  // Each is encoded as it comes, so that the time counts against a try on the writer.
  std::vector<json::Value> records;
  BERTH_TRY(reader.scan<api::AuditRecord>(produce, [&](const api::AuditRecord& record) {
    records.push_back(json::encode(record));
    return true;
  }));
  if (backwards) std::ranges::reverse(records);
  ListWriter list(api::AuditRecord::kListKey);
  for (const json::Value& record : records) list.add(record);
  return Encoded<api::Page<api::AuditRecord>>{list.finish_page(range.next)};
}

}  // namespace

Routes audit_routes() {
  return {route<api::kListAudit, list_audit>(Permission::auditor)};
}

}  // namespace berth::server::rest
