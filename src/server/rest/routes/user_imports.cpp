// Users from a spreadsheet: every row is checked before any is acted on.

#include <map>

#include "api/users.h"
#include "base/core/invariant.h"
#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"
#include "service/identity/directory.h"
#include "service/identity/roster.h"

namespace berth::server::rest {
namespace {

using api::ImportOutcome;
using service::RosterRow;

constexpr std::size_t kMostFaultsShown = 100;

// What one row comes to.
struct ImportStep {
  const RosterRow* row = nullptr;
  service::User user;
  std::optional<BudgetLimits> allowance;  // if it changes
  ImportOutcome outcome = ImportOutcome::added;
};

struct ImportDefaults {
  std::string account;  // empty if each row must name one
  service::Role role{};
};

ApiResult<std::string> account_for_row(const Exchange& exchange, const Work& work, const RosterRow& row,
                                       const ImportDefaults& defaults) {
  if (row.account.empty() && defaults.account.empty()) return invalid("it names no account");
  if (row.account.empty()) return defaults.account;
  const bool is_as_written = find_account(work.state(), row.account).has_value();
  return chosen_account(exchange, work.state(), {is_as_written ? row.account : to_lower(row.account)});
}

ApiResult<ImportStep> plan_row(const Exchange& exchange, Work& work, const RosterRow& row,
                               const ImportDefaults& defaults) {
  if (!row.fault.empty()) return invalid(row.fault);
  if (row.name.empty()) return invalid("it names no user");
  const service::UserId id{BERTH_TRY(account_for_row(exchange, work, row, defaults)), row.name};
  const service::User* before = work.directory().find_user_in_any_case(id);
  ImportStep step{&row, before != nullptr ? *before : service::User{id, defaults.role}};
  service::User& user = step.user;
  user.role = row.role.value_or(user.role);
  if (!row.email.empty() && to_lower(row.email) != to_lower(user.email)) user.email = row.email;
  BERTH_TRY(granted(before != nullptr ? service::check_email(user) : service::check_new_user(work, user)));

  const auto* budget =
      work.state().find<ledger::Budget>(ledger::Spender{id.account, user.id.name}.budget_id());
  const BudgetLimits held = budget != nullptr ? budget->limits : BudgetLimits();
  BudgetLimits wanted = row.allowance;
  wanted.insert(held.begin(), held.end());
  if (wanted != held) step.allowance = std::move(wanted);
  if (before == nullptr) return step;
  if (user != *before && user.origin == service::Origin::single_sign_on)
    return invalid(fmt::format("the role and address of {} come from the identity provider", user.id.name));
  step.outcome = user != *before || step.allowance ? ImportOutcome::changed : ImportOutcome::unchanged;
  return step;
}

tl::unexpected<ApiError> refuse_rows(std::vector<std::string> faults) {
  const std::size_t count = faults.size();
  faults.resize(std::min(count, kMostFaultsShown));
  return invalid(fmt::format(
      "Nothing was changed, because of {}{}.\n{}", count_of(static_cast<std::int64_t>(count), "row"),
      count > faults.size() ? fmt::format(". Here are the first {}", faults.size()) : "",
      join(faults, "\n")));
}

ApiResult<std::vector<ImportStep>> plan_rows(const Exchange& exchange, Work& work,
                                             const service::Roster& roster, const ImportDefaults& defaults) {
  std::vector<ImportStep> steps;
  std::vector<std::string> faults;
  std::map<service::UserId, std::size_t> first_steps;  // by the name in lower case
  for (const RosterRow& row : roster.rows) {
    ApiResult<ImportStep> step = plan_row(exchange, work, row, defaults);
    if (!step) {
      const std::string& message = step.error().message;
      faults.push_back(fmt::format("Row {}: {}{}", row.number, message, message.ends_with('.') ? "" : "."));
      continue;
    }
    const service::User& user = step->user;
    const auto [first, is_first] =
        first_steps.try_emplace({user.id.account, to_lower(user.id.name)}, steps.size());
    if (is_first) {
      steps.push_back(*std::move(step));
    } else if (const ImportStep& other = steps[first->second];
               other.user.role != user.role || to_lower(other.user.email) != to_lower(user.email) ||
               other.allowance != step->allowance) {
      faults.push_back(fmt::format("Row {}: row {} says something else of {}.", row.number, other.row->number,
                                   user.id.name));
    }
  }
  if (!faults.empty()) return refuse_rows(std::move(faults));
  return steps;
}

// What no row is at fault for alone.
ApiResult<> check_accounts_after(Work& work, const std::vector<ImportStep>& steps) {
  std::map<std::string, std::size_t> added;
  service::Departures going;
  for (const ImportStep& step : steps) {
    added[step.user.id.account] += step.outcome == ImportOutcome::added ? 1 : 0;
    if (step.user.role != service::Role::admin) going.users.insert(step.user.id);
  }
  for (const auto& [account, count] : added) {
    if (work.directory().count_users(account) + count > service::kMaxUsers)
      return granted<void>(
          ledger::refuse(ledger::Code::quota_exceeded, "An account may have {} users", service::kMaxUsers));
    BERTH_TRY(granted(service::check_an_admin_stays(work, account, going)));
  }
  return {};
}

// Gives the key of a user who is new.
std::optional<service::AccessKey> take_step(Work& work, const ImportStep& step) {
  const service::UserId& id = step.user.id;
  const bool is_new = step.outcome == ImportOutcome::added;
  invariant(is_new ? service::add_user(work, step.user).has_value()
                   : service::change_user(work, step.user).has_value(),
            "a row that was checked can be acted on");
  if (step.allowance)
    invariant(work.execute(ledger::SetAllowance{id.account, id.name, *step.allowance}).has_value(),
              "an allowance that was read can be set");
  if (!is_new) return std::nullopt;
  return service::create_user_key(work, id, id.name).value();
}

ApiResult<api::UserImport> import_roster(const Exchange& exchange, const api::NewUserImport& request,
                                         const service::Roster& roster, Work& work) {
  ImportDefaults defaults{.role = to_ledger<service::Role>(request.role.value_or(api::Role::member))};
  // Users of the operator's own account can see and run everything, so nobody lands there by default.
  if (request.account || !exchange.principal.is_operator()) {
    defaults.account = BERTH_TRY(chosen_account(exchange, work.state(), {request.account}));
  } else if (std::ranges::all_of(roster.rows, &std::string::empty, &RosterRow::account)) {
    return invalid("Name the account, or give the file a column that is headed Account.");
  }
  const std::vector<ImportStep> steps = BERTH_TRY(plan_rows(exchange, work, roster, defaults));
  BERTH_TRY(check_accounts_after(work, steps));
  api::UserImport done{.notes = roster.notes, .dry_run = request.dry_run};
  for (const ImportStep& step : steps) {
    api::ImportedUser& seen = done.users.emplace_back(
        api::ImportedUser{.row = step.row->number,
                          .name = step.user.id.name,
                          .account_name = account_name(work.state(), step.user.id.account).value_or(""),
                          .role = to_api<api::Role>(step.user.role),
                          .email = unless_empty(step.user.email),
                          .outcome = step.outcome});
    if (const auto key = request.dry_run ? std::nullopt : take_step(work, step)) {
      seen.access_key_id = key->id;
      seen.secret_access_key = key->secret;
    }
  }
  const auto count = [&](ImportOutcome outcome) {
    return std::ranges::count(steps, outcome, &ImportStep::outcome);
  };
  if (!request.dry_run)
    work.audit(
        {}, fmt::format("added {}, changed {}", count(ImportOutcome::added), count(ImportOutcome::changed)));
  return done;
}

void import_users(const ExchangePtr& exchange, const api::NewUserImport& request) {
  const std::optional<std::string> bytes = crypto::base64_decode(request.file);
  if (!bytes) return exchange->fail(invalid("file must be in base64.").value());
  Result<service::Roster> roster =
      service::read_roster(*bytes, exchange->principal.is_operator() && !request.account);
  if (!roster) return exchange->fail(invalid(roster.error().message).value());
  const auto job = [exchange, request, read = std::make_shared<service::Roster>(*std::move(roster))](
                       Work& work) -> ApiResult<service::Reply> {
    return json_reply(BERTH_TRY(import_roster(*exchange, request, *read, work)));
  };
  exchange->submit(job, {}, exchange->retry_token);
}

}  // namespace

Routes user_import_routes() {
  return {route<api::kImportUsers, import_users>(Permission::admin)};
}

}  // namespace berth::server::rest
