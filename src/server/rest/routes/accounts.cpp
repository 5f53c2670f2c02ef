// Accounts, their limits and their keys.

#include "server/rest/lookup.h"
#include "server/rest/views.h"
#include "service/identity/access_keys.h"

namespace berth::server::rest {
namespace {

using ledger::Account;

Json view_account(const Work& work, const Account& account) {
  return Json::object(
      {{"account_id", account.id},
       {"name", account.name},
       {"operator", account.id == work.operator_account()},
       {"created_at", view(account.created_at)},
       {"forms", view(account.forms)},
       {"quotas", view_quotas(work.state(), account)},
       {"requests_per_second", account.requests_per_second ? Json(*account.requests_per_second) : Json()}});
}

Json view_key(const service::AccessKey& key) {
  return Json::object({{"access_key_id", key.id},
                       {"account_id", key.account},
                       {"name", key.name},
                       {"cluster", or_null(key.cluster)},
                       {"created_at", view(key.created_at)},
                       {"secret_access_key", or_null(key.secret)}});
}

Answer list_accounts(const Exchange& exchange, Reader& reader) {
  const store::Page page = BERTH_TRY(chosen_page(exchange.in));
  return read_page(reader, "accounts", page,
                   BERTH_TRY(from_table<Account>(reader, page.after, view_account)));
}

Answer create_account(const Exchange& exchange, Work& work) {
  const std::string& name = exchange.in.text("name");
  const std::string id = BERTH_TRY(granted(work.execute(ledger::CreateAccount{name})));
  const service::AccessKey key = BERTH_TRY(granted(service::create_access_key(work, id, "default")));
  work.audit(id, name);
  return Json::object(
      {{"account_id", id}, {"name", name}, {"access_key_id", key.id}, {"secret_access_key", key.secret}});
}

Answer set_limits(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  const Account& account = *BERTH_TRY(find_account(work.state(), in.text("account")));
  ledger::SetAccountLimits limits{account.id, account.quotas, account.forms, account.requests_per_second};
  for (const auto& [name, limit] : in["quotas"].members()) {
    const ledger::Quota quota = *ledger::parse_name<ledger::Quota>(name);
    limits.quotas.erase(quota);
    if (!limit.is_null()) limits.quotas[quota] = static_cast<int>(limit.integer());
  }
  if (in.has("forms")) limits.forms.clear();
  for (const std::string& name : in.list("forms")) limits.forms.insert(*ledger::parse_name<Form>(name));
  if (in.mentions("requests_per_second")) limits.requests_per_second.reset();
  if (in.has("requests_per_second")) limits.requests_per_second = in.integer("requests_per_second");
  BERTH_TRY(granted(work.execute(limits)));

  Json asked = Json::object();
  for (const char* name : {"quotas", "forms", "requests_per_second"}) {
    if (in.mentions(name)) asked.set(name, in[name]);
  }
  work.audit(limits.id, asked.compact());
  return view_account(work, work.state().get<Account>(limits.id));
}

Answer list_quotas(const Exchange& exchange, Work& work) {
  const std::string account = BERTH_TRY(chosen_account(exchange, work.state()));
  return Json::object({{"quotas", view_quotas(work.state(), work.state().get<Account>(account))}});
}

Answer list_keys(const Exchange& exchange, Reader& reader) {
  const auto copy_keys = [&](Work& work) -> ApiResult<std::vector<service::AccessKey>> {
    return service::list_access_keys(work, BERTH_TRY(chosen_account(exchange, work.state())));
  };
  Json::Array keys;
  for (const service::AccessKey& key : BERTH_TRY(reader.copy(copy_keys))) keys.push_back(view_key(key));
  return Json::object({{"keys", std::move(keys)}});
}

Answer create_key(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  const std::string account = BERTH_TRY(chosen_account(exchange, work.state()));
  if (in.has("cluster") && !exchange.actor.is_operator)
    return forbidden("Only the operator makes clusters' keys.");
  // An unset shell variable must not turn a limited key into the operator's.
  if (in.has("cluster") && in.text("cluster").empty()) return invalid("cluster must not be empty.");
  return view_key(
      BERTH_TRY(granted(service::create_access_key(work, account, in.text("name"), in.text("cluster")))));
}

Answer revoke_key(const Exchange& exchange, Work& work) {
  const std::string account = exchange.actor.is_operator ? "" : exchange.actor.account;
  BERTH_TRY(granted(service::revoke_access_key(work, account, exchange.in.text("id"))));
  return Json::object();
}

Field quotas_field() {
  Fields quotas;
  for (const std::string_view name : ledger::names_of<ledger::Quota>())
    quotas.push_back(field::integer(name));
  return field::object("quotas", std::move(quotas));
}

}  // namespace

Routes account_routes() {
  using namespace field;
  return {
      {"GET", "/v1/admin/accounts", "listAccounts", Access::operator_only, nullptr, paged({}),
       in_turns<list_accounts>},
      {"POST",
       "/v1/admin/accounts",
       "createAccount",
       Access::operator_only,
       create_account,
       {required(text("name"))}},
      {"PATCH",
       "/v1/admin/accounts/{account}",
       "setAccountLimits",
       Access::operator_only,
       set_limits,
       {quotas_field(), list("forms", enum_field<Form>("")), integer("requests_per_second")}},
      {"GET", "/v1/quotas", "listQuotas", Access::account, list_quotas, {text("account")}},
      {"GET",
       "/v1/keys",
       "listKeys",
       Access::account,
       nullptr,
       {text("account"), boolean("all_accounts")},
       in_turns<list_keys>},
      {"POST",
       "/v1/keys",
       "createKey",
       Access::account,
       create_key,
       {required(text("name")), text("account"), text("cluster")}},
      {"DELETE", "/v1/keys/{id}", "revokeKey", Access::account, revoke_key},
  };
}

}  // namespace berth::server::rest
