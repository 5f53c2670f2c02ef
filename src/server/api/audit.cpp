// The audit trail, with the names that its ids stand for.

#include "server/api/audit.h"

#include <algorithm>

#include "server/api/lookup.h"
#include "server/api/views.h"
#include "service/access_keys.h"
#include "service/audit_trail.h"

namespace berth::server::api {
namespace {

using store::AuditEntry;

class AuditView {
 public:
  explicit AuditView(Work& work) : work_(work) {
    for (const service::AccessKey& key : service::list_access_keys(work, "")) keys_.emplace(key.id, key);
  }

  Json operator()(const AuditEntry& entry) const {
    const auto key = keys_.find(entry.key_id);
    return Json::object({{"time", view(entry.time)},
                         {"account_id", entry.account},
                         {"key_id", entry.key_id},
                         {"action", entry.action},
                         {"resources", entry.resources},
                         {"detail", entry.detail},
                         {"request_id", entry.request_id},
                         {"account_name", account_name(work_.state(), entry.account)},
                         {"key_name", key == keys_.end() ? Json() : Json(key->second.name)},
                         {"owner_name", account_name(work_.state(), owner_of_subject(entry))}});
  }

 private:
  std::string owner_of_subject(const AuditEntry& entry) const {
    if (entry.resources.empty()) return {};
    const std::string& id = entry.resources.front();
    const ledger::State& state = work_.state();
    if (state.find<ledger::Account>(id) != nullptr) return id;
    if (const auto key = keys_.find(id); key != keys_.end()) return key->second.account;
    if (const auto* reservation = state.find<ledger::Reservation>(id)) return reservation->account;
    if (const auto* instance = state.find<ledger::Instance>(id)) return instance->account;
    // Only a revocation ends what is another account's, so no other entry is worth a read of history.
    if (entry.action != "revoke") return {};
    if (const auto reservation = work_.past_reservation(id)) return reservation->account;
    const auto instance = work_.past_instance(id);
    return instance ? instance->account : "";
  }

  Work& work_;
  std::map<std::string, service::AccessKey> keys_;
};

// One page's worth of entries, before any filter, and the cursor for the next if there is one.
struct Stretch {
  std::vector<AuditEntry> entries;
  std::optional<ledger::Serial> next;
};

Stretch read_forwards(Work& work, const store::Page& page) {
  Stretch read{work.audit_trail({page.account, page.after, page.limit + 1})};
  if (read.entries.size() <= page.limit) return read;
  read.entries.pop_back();
  read.next = read.entries.back().serial;
  return read;
}

// The store reads only forwards, so this takes the `limit` serials that end at the cursor.
Stretch read_backwards(Work& work, const store::Page& page) {
  const ledger::Serial last = page.after > 0 ? page.after : service::last_audit_entry(work);
  const ledger::Serial before = last - std::min<ledger::Serial>(last, page.limit);
  Stretch read{work.audit_trail({page.account, before, page.limit})};
  std::erase_if(read.entries, [&](const AuditEntry& entry) { return entry.serial > last; });
  std::ranges::reverse(read.entries);
  const std::vector<AuditEntry> oldest = work.audit_trail({page.account, 0, 1});
  if (!oldest.empty() && oldest.front().serial <= before) read.next = before;
  return read;
}

}  // namespace

Answer list_audit(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  std::string account;
  if (in.has("account")) account = BERTH_TRY(chosen_account(exchange, work.state()));
  const store::Page page = BERTH_TRY(chosen_page(in, account));
  const Stretch read = in.flag("newest_first") ? read_backwards(work, page) : read_forwards(work, page);
  const AuditView view_entry(work);
  const std::string& resource = in.text("resource");
  Json::Array records;
  for (const AuditEntry& entry : read.entries) {
    if (resource.empty() || std::ranges::count(entry.resources, resource) > 0)
      records.push_back(view_entry(entry));
  }
  Json reply = Json::object();
  reply.set("records", std::move(records)).set("next", read.next ? Json(std::to_string(*read.next)) : Json());
  return reply;
}

}  // namespace berth::server::api
