// Budgets, and the terms on which an account buys.

#include "api/budgets.h"

#include "base/core/gpu_hours.h"
#include "ledger/budgets/budgets.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"
#include "service/identity/directory.h"

namespace berth::server::rest {
namespace {

using ledger::Spender;

template <typename Amount>
std::optional<Amount> limit_in(const BudgetLimits& limits, BudgetKind kind) {
  const auto found = limits.find(kind);
  if (found == limits.end()) return std::nullopt;
  if constexpr (std::same_as<Amount, Money>) {
    return Money{found->second};
  } else {
    return static_cast<Amount>(found->second);
  }
}

api::BudgetLimits view_limits(const BudgetLimits& limits) {
  api::BudgetLimits seen;
  seen.gpu_hours_per_week.emplace(limit_in<int>(limits, BudgetKind::gpu_hours_per_week));
  seen.gpu_hours_per_month.emplace(limit_in<int>(limits, BudgetKind::gpu_hours_per_month));
  seen.spend_per_week.emplace(limit_in<Money>(limits, BudgetKind::spend_per_week));
  seen.spend_per_month.emplace(limit_in<Money>(limits, BudgetKind::spend_per_month));
  return seen;
}

BudgetLimits changed_limits(BudgetLimits limits, const api::BudgetLimits& change) {
  const auto apply = [&](BudgetKind kind, const auto& given) {
    if (!given) return;
    limits.erase(kind);
    const ledger::Each amount{[](int hours) { return std::int64_t{hours}; },
                              [](Money it) { return it.micros; }};
    if (*given) limits[kind] = amount(**given);
  };
  apply(BudgetKind::gpu_hours_per_week, change.gpu_hours_per_week);
  apply(BudgetKind::gpu_hours_per_month, change.gpu_hours_per_month);
  apply(BudgetKind::spend_per_week, change.spend_per_week);
  apply(BudgetKind::spend_per_month, change.spend_per_month);
  return limits;
}

api::Budget view_budget(const ledger::State& state, const Spender& spender, api::BudgetPeriod per, Time at) {
  const bool weekly = per == api::BudgetPeriod::week;
  const BudgetKind hours = weekly ? BudgetKind::gpu_hours_per_week : BudgetKind::gpu_hours_per_month;
  const BudgetKind money = weekly ? BudgetKind::spend_per_week : BudgetKind::spend_per_month;
  const Span period = ledger::period_of(ledger::zone_of(state.policy()), hours, at);
  const ledger::Spent spent = spent_in(state, spender, period, state.now());
  const BudgetLimits limits = limits_of(state, spender);
  return {.user = unless_empty(spender.user),
          .per = per,
          .start = period.start,
          .renews_at = period.end,
          .gpu_hours = in_hours(spent.gpu_seconds),
          .gpu_hours_limit = limit_in<int>(limits, hours),
          .spend = spent.money,
          .spend_limit = limit_in<Money>(limits, money)};
}

ApiResult<std::vector<Spender>> chosen_spenders(const Exchange& exchange, const api::BudgetQuery& query,
                                                Work& work) {
  const std::string account = BERTH_TRY(chosen_account(exchange, work.state(), {query.account}));
  if (query.user && query.all_users) return invalid("Give either user or all_users.");
  if (query.at.value_or(kForever) < ledger::zone_of(work.state().policy()).start_of_day(work.state().now()))
    return invalid("at cannot be before today. The usage report has earlier months.");
  std::vector<Spender> spenders{{account}};
  if (query.all_users) {
    const auto& users = work.directory().users();
    for (auto it = users.lower_bound({account}); it != users.end() && it->first.account == account; ++it)
      spenders.push_back({account, it->first.name});
  } else if (query.user) {
    BERTH_TRY(find_user(work, {account, *query.user}));
    spenders.push_back({account, *query.user});
  } else if (account == exchange.principal.account) {
    spenders.push_back({account, exchange.principal.user});
  }
  return spenders;
}

ListOf<api::Budget> list_budgets(const Exchange& exchange, const api::BudgetQuery& query, Reader& reader) {
  const std::vector<Spender> spenders =
      BERTH_TRY(reader.copy([&](Work& work) { return chosen_spenders(exchange, query, work); }));
  auto spender = spenders.begin();
  return read_list<api::Budget>(reader, [&](Work& work, auto& turn) -> ApiResult<> {
    const Time at = std::max(work.state().now(), query.at.value_or(Time{}));
    for (; spender != spenders.end() && turn.has_time(); ++spender) {
      for (const auto per : {api::BudgetPeriod::week, api::BudgetPeriod::month})
        turn.give({view_budget(work.state(), *spender, per, at)});
    }
    return {};
  });
}

ApiResult<api::BudgetLimits> set_allowance(const Exchange& exchange, const api::AllowanceChange& request,
                                           Work& work) {
  const ledger::State& state = work.state();
  const Spender spender{BERTH_TRY(chosen_account(exchange, state, {request.account})),
                        request.user.value_or("")};
  BudgetLimits limits = state.get<ledger::Account>(spender.account).spending.each_user;
  if (request.user) {
    BERTH_TRY(find_user(work, {spender.account, spender.user}));
    const auto* budget = state.find<ledger::Budget>(spender.budget_id());
    limits = budget != nullptr ? budget->limits : BudgetLimits();
  }
  limits = changed_limits(std::move(limits), request.limits);
  BERTH_TRY(granted(work.execute(ledger::SetAllowance{spender.account, spender.user, limits})));
  work.audit(spender.budget_id(), json::compact(json::encode(request.limits)));
  return view_limits(request.user ? limits_of(state, spender) : limits);
}

api::AccountTerms view_terms(const ledger::State& state, const ledger::Account& account) {
  api::AccountTerms terms{.account_id = account.id,
                          .name = account.name,
                          .limits = view_limits(account.spending.account),
                          .each_user = view_limits(account.spending.each_user),
                          .over_budget = to_api<api::OverBudget>(over_budget_rule(state, account)),
                          .owed = owed_by(state, account.id),
                          .max_owed = account.spending.max_owed,
                          .discount_percent = account.rates.discount_permille / 10};
  for (const auto& [type, price] : account.rates.prices) terms.prices.push_back({type, price});
  if (account.suspension) terms.suspension = {account.suspension->since, account.suspension->reason};
  return terms;
}

ApiResult<api::AccountTerms> get_terms(const Exchange& exchange, const api::TermsQuery& query, Work& work) {
  const std::string account = BERTH_TRY(chosen_account(exchange, work.state(), {query.account}));
  return view_terms(work.state(), work.state().get<ledger::Account>(account));
}

// For the account that the path names. The audit trail gets what was asked.
template <typename MakeCommand>
ApiResult<api::AccountTerms> change_account(const Exchange& exchange, Work& work, MakeCommand make_command) {
  const ledger::Account& account = *BERTH_TRY(find_account(work.state(), exchange.in.path("account")));
  BERTH_TRY(granted(work.execute(make_command(account))));
  const json::Value& asked = exchange.in.fields();
  work.audit(account.id, asked.get_object().empty() ? "" : json::compact(asked));
  return view_terms(work.state(), account);
}

ApiResult<api::AccountTerms> set_terms(const Exchange& exchange, const api::TermsChange& request,
                                       Work& work) {
  return change_account(exchange, work, [&](const ledger::Account& account) {
    ledger::SetAccountTerms terms{account.id, account.spending, account.over_budget, account.rates};
    if (request.limits) terms.spending.account = changed_limits(terms.spending.account, *request.limits);
    if (request.max_owed) terms.spending.max_owed = *request.max_owed;
    if (const auto& rule = request.over_budget)
      terms.over_budget = *rule ? std::optional(to_ledger<OverBudget>(**rule)) : std::nullopt;
    if (request.discount_percent) terms.rates.discount_permille = *request.discount_percent * 10;
    for (const api::OwnPrice& own : request.prices) {
      terms.rates.prices.erase(own.instance_type);
      if (own.price) terms.rates.prices[own.instance_type] = *own.price;
    }
    return terms;
  });
}

ApiResult<api::AccountTerms> suspend_account(const Exchange& exchange, const api::Reason& request,
                                             Work& work) {
  return change_account(exchange, work, [&](const ledger::Account& it) {
    return ledger::SetSuspended{it.id, true, request.reason};
  });
}

ApiResult<api::AccountTerms> resume_account(const Exchange& exchange, api::Empty, Work& work) {
  return change_account(exchange, work,
                        [](const ledger::Account& it) { return ledger::SetSuspended{it.id, false}; });
}

ApiResult<api::AccountTerms> adjust_account(const Exchange& exchange, const api::Adjustment& request,
                                            Work& work) {
  using enum api::AdjustmentKind;
  const Money amount =
      request.kind == credit || request.kind == payment_reversal ? -request.amount : request.amount;
  if (request.kind == payment || request.kind == payment_reversal)
    return change_account(exchange, work,
                          [&](const ledger::Account& it) { return ledger::NotePayment{it.id, amount}; });
  return change_account(exchange, work, [&](const ledger::Account& it) {
    return ledger::Adjust{it.id, amount, request.reason};
  });
}

}  // namespace

Routes budget_routes() {
  return {
      route<api::kListBudgets, list_budgets>(Permission::account),
      route<api::kSetAllowance, set_allowance>(Permission::admin),
      route<api::kGetTerms, get_terms>(Permission::account),
      route<api::kSetTerms, set_terms>(Permission::operator_only),
      route<api::kSuspendAccount, suspend_account>(Permission::operator_only),
      route<api::kResumeAccount, resume_account>(Permission::operator_only),
      route<api::kAdjustAccount, adjust_account>(Permission::operator_only),
  };
}

}  // namespace berth::server::rest
