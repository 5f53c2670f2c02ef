#include "cli/shared/account_names.h"

#include "api/accounts.h"
#include "api/session.h"

namespace berth::cli {

AccountNames read_account_names(const client::ApiClient& server) {
  const auto me = server.call(api::kWhoami);
  if (!me) return {};
  AccountNames names{{me->account_id, me->account_name}};
  if (!me->operator_ && !me->auditor) return names;
  if (const auto accounts = server.list(api::kListAccounts, {})) {
    for (const api::Account& account : *accounts) names.emplace(account.account_id, account.name);
  }
  return names;
}

std::string describe_account(const AccountNames& names, const std::string& id) {
  const auto name = names.find(id);
  return name == names.end() ? id : fmt::format("{} ({})", name->second, id);
}

void name_account(const AccountNames& names, json::Value& record) {
  json::Object named;
  for (const auto& [key, value] : record.as_object()) {
    const auto name = key == "account_id" ? names.find(json::View(value).text()) : names.end();
    if (name != names.end()) named["account"] = name->second;
    named[key] = value;
  }
  record = std::move(named);
}

}  // namespace berth::cli
