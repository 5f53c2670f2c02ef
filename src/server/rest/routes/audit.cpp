// The audit trail, with the names that its ids stand for.

#include "server/rest/routes/audit.h"

#include <algorithm>
#include <limits>

#include "server/rest/lookup.h"
#include "server/rest/views.h"
#include "service/history/audit_trail.h"
#include "service/identity/access_keys.h"

namespace berth::server::rest {
namespace {

using store::AuditEntry;

class AuditView {
 public:
  explicit AuditView(Work& work) {
    for (const service::AccessKey& key : service::list_access_keys(work, "")) keys_.emplace(key.id, key);
  }

  Json operator()(Work& work, const AuditEntry& entry) const {
    const auto key = keys_.find(entry.key_id);
    return Json::object({{"time", view(entry.time)},
                         {"account_id", entry.account},
                         {"key_id", entry.key_id},
                         {"action", entry.action},
                         {"resources", entry.resources},
                         {"detail", entry.detail},
                         {"request_id", entry.request_id},
                         {"account_name", account_name(work.state(), entry.account)},
                         {"key_name", key == keys_.end() ? Json() : Json(key->second.name)},
                         {"owner_name", account_name(work.state(), owner_of_subject(work, entry))}});
  }

 private:
  std::string owner_of_subject(Work& work, const AuditEntry& entry) const {
    if (entry.resources.empty()) return {};
    const std::string& id = entry.resources.front();
    const ledger::State& state = work.state();
    if (state.find<ledger::Account>(id) != nullptr) return id;
    if (const auto key = keys_.find(id); key != keys_.end()) return key->second.account;
    if (const auto* reservation = state.find<ledger::Reservation>(id)) return reservation->account;
    if (const auto* instance = state.find<ledger::Instance>(id)) return instance->account;
    // Only a revocation ends what is another account's, so no other entry is worth a read of history.
    if (entry.action != "revoke") return {};
    if (const auto reservation = work.past_reservation(id)) return reservation->account;
    const auto instance = work.past_instance(id);
    return instance ? instance->account : "";
  }

  std::map<std::string, service::AccessKey> keys_;
};

// The entries that one page looks at, before any filter: at most `limit` after `after` and up to `last`.
struct Stretch {
  store::Page page;
  ledger::Serial last = std::numeric_limits<ledger::Serial>::max();
  std::optional<ledger::Serial> next;
};

// The store reads only forwards, so this takes the `limit` serials that end at the cursor.
Stretch stretch_backwards(Work& work, const store::Page& page) {
  Stretch stretch{page, page.after > 0 ? page.after : service::last_audit_entry(work)};
  stretch.page.after = stretch.last - std::min<ledger::Serial>(stretch.last, page.limit);
  const std::vector<AuditEntry> oldest = work.audit_trail({page.account, 0, 1});
  if (!oldest.empty() && oldest.front().serial <= stretch.page.after) stretch.next = stretch.page.after;
  return stretch;
}

// Uses up the stretch. If entries are left beyond its limit, says where the next page starts.
template <typename Visit>
void walk(Work& work, Stretch& stretch, Turn<Item>& turn, const Visit& visit) {
  store::Page& page = stretch.page;
  while (turn.has_time()) {
    const std::vector<AuditEntry> entries = work.audit_trail({page.account, page.after, kStoredRowsPerRead});
    for (const AuditEntry& entry : entries) {
      if (entry.serial > stretch.last) return;
      if (page.limit == 0) {
        stretch.next = page.after;
        return;
      }
      --page.limit;
      page.after = entry.serial;
      visit(entry);
    }
    if (entries.size() < kStoredRowsPerRead) return;
  }
}

}  // namespace

Answer list_audit(const Exchange& exchange, Reader& reader) {
  const Input& in = exchange.in;
  const bool backwards = in.flag("newest_first");
  Stretch stretch;
  const AuditView view_entry = BERTH_TRY(reader.look([&](Work& work) -> ApiResult<AuditView> {
    std::string account;
    if (in.has("account")) account = BERTH_TRY(chosen_account(exchange, work.state()));
    const store::Page page = BERTH_TRY(chosen_page(in, account));
    stretch = backwards ? stretch_backwards(work, page) : Stretch{page};
    return AuditView(work);
  }));
  const std::string& resource = in.text("resource");
  Json::Array records = BERTH_TRY(read_all(reader, [&](Work& work, Turn<Item>& turn) -> ApiResult<> {
    walk(work, stretch, turn, [&](const AuditEntry& entry) {
      if (resource.empty() || std::ranges::count(entry.resources, resource) > 0)
        turn.give({view_entry(work, entry)});
    });
    return {};
  }));
  if (backwards) std::ranges::reverse(records);
  Json reply = Json::object();
  reply.set("records", std::move(records))
      .set("next", stretch.next ? Json(std::to_string(*stretch.next)) : Json());
  return reply;
}

}  // namespace berth::server::rest
