// Accounts and their limits.

#include "api/accounts.h"
#include "ledger/queries.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"
#include "service/identity/access_keys.h"

namespace berth::server::rest {
namespace {

using ledger::Account;

std::vector<api::Quota> view_quotas(const ledger::State& state, const Account& account, Span span) {
  std::vector<api::Quota> quotas;
  for (const std::string_view name : ledger::names_of<ledger::Quota>()) {
    const ledger::Quota quota = *ledger::parse_name<ledger::Quota>(name);
    // It counts the others' use again, so it would mislead a program that adds the rows up.
    if (quota == ledger::Quota::gpus && !account.quotas.contains(quota)) continue;
    quotas.push_back({std::string(name), quota_limit(state, account, quota),
                      state.holdings(account.id).usage_of(quota).peak(span)});
  }
  return quotas;
}

api::Account view_account(const Work& work, const Account& account) {
  return {.account_id = account.id,
          .name = account.name,
          .operator_ = account.id == work.operator_account(),
          .created_at = account.created_at,
          .forms = to_api(account.forms),
          .quotas = view_quotas(work.state(), account, {work.state().now(), work.state().now() + kSecond}),
          .requests_per_second = account.requests_per_second,
          .suspended = account.suspension.has_value(),
          .idle_exempt = account.idle_exempt};
}

PageOf<api::Account> list_accounts(const Exchange& /*exchange*/, const api::AccountQuery& query,
                                   Reader& reader) {
  const store::Page page = BERTH_TRY(chosen_page(query));
  return read_page<api::Account>(
      reader, page, BERTH_TRY(from_table<Account, api::Account>(reader, page.after, view_account)));
}

ApiResult<api::CreatedAccount> create_account(const Exchange& /*exchange*/, const api::NewAccount& request,
                                              Work& work) {
  const std::string& name = request.name;
  const std::string id = BERTH_TRY(granted(work.execute(ledger::CreateAccount{name})));
  const service::AccessKey key = BERTH_TRY(granted(service::create_access_key(work, id, "default")));
  work.audit(id, name);
  return api::CreatedAccount{
      .account_id = id, .name = name, .access_key_id = key.id, .secret_access_key = key.secret};
}

ApiResult<api::Account> set_limits(const Exchange& exchange, const api::Limits& request, Work& work) {
  const Account& account = *BERTH_TRY(find_account(work.state(), exchange.in.path("account")));
  ledger::SetAccountLimits limits{account.id, account.quotas, account.forms, account.requests_per_second};
  for (const auto& [name, limit] : request.quotas) {
    const ledger::Quota quota = *ledger::parse_name<ledger::Quota>(name);
    limits.quotas.erase(quota);
    if (limit) limits.quotas[quota] = *limit;
  }
  if (request.forms) {
    limits.forms.clear();
    for (const api::Form form : *request.forms) limits.forms.insert(to_ledger<Form>(form));
  }
  if (request.requests_per_second) limits.requests_per_second = *request.requests_per_second;
  BERTH_TRY(granted(work.execute(limits)));
  if (request.idle_exempt)
    BERTH_TRY(granted(work.execute(ledger::SetIdleExempt{limits.id, *request.idle_exempt})));

  json::Object asked;
  for (const char* name : {"quotas", "forms", "requests_per_second", "idle_exempt"}) {
    if (const json::Value* given = exchange.in.fields().get_object().if_contains(name)) asked[name] = *given;
  }
  work.audit(limits.id, json::compact(asked));
  return view_account(work, work.state().get<Account>(limits.id));
}

ApiResult<api::List<api::Quota>> list_quotas(const Exchange& exchange, const api::QuotaQuery& query,
                                             Work& work) {
  const std::string account = BERTH_TRY(chosen_account(exchange, work.state(), {query.account}));
  const Time start = std::max(work.state().now(), query.start.value_or(Time{}));
  const Span span{start, query.end.value_or(query.start ? kForever : start + kSecond)};
  if (span.empty()) return refuse(400, "InvalidParameterValue", "end must be after start, and after now.");
  return api::List<api::Quota>{view_quotas(work.state(), work.state().get<Account>(account), span)};
}

}  // namespace

Routes account_routes() {
  return {
      route<api::kListAccounts, list_accounts>(Permission::auditor),
      route<api::kCreateAccount, create_account>(Permission::operator_only),
      route<api::kSetAccountLimits, set_limits>(Permission::operator_only),
      route<api::kListQuotas, list_quotas>(Permission::account),
  };
}

}  // namespace berth::server::rest
