// Users from a spreadsheet: every row is checked before any is acted on.

#include <algorithm>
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
constexpr std::size_t kMostRowsNamed = 5;  // for one fault

// What one row comes to.
struct ImportStep {
  const RosterRow* row = nullptr;
  service::User user;
  std::optional<BudgetLimits> allowance;  // if it changes
  ImportOutcome outcome = ImportOutcome::added;
  bool new_key = true;
};

struct ImportDefaults {
  std::string account;  // empty if each row must name one
  service::Role role{};
  bool new_keys = false;
};

// Finds who is there already, for a file that gives only e-mail addresses.
class AddressBook {
 public:
  explicit AddressBook(const service::Directory& directory) : directory_(directory) {}

  // Null if nobody has it.
  ApiResult<const service::User*> find(const std::string& account, const std::string& address) {
    const auto [entry, is_unread] = accounts_.try_emplace(account);
    Holders& holders = entry->second;
    if (is_unread) {
      const auto& users = directory_.users();
      for (auto next = users.lower_bound({account, ""});
           next != users.end() && next->first.account == account; ++next)
        holders[to_lower(next->second.email)].push_back(&next->second);
    }
    const std::vector<const service::User*>& found = holders[to_lower(address)];
    if (found.size() < 2) return found.empty() ? nullptr : found.front();
    return invalid(fmt::format("both {} and {} have the address {}; add a column of user names",
                               found[0]->id.name, found[1]->id.name, address));
  }

 private:
  using Holders = std::map<std::string, std::vector<const service::User*>>;  // by the address in lower case

  const service::Directory& directory_;
  std::map<std::string, Holders> accounts_;
};

// The one that has their name.
const service::AccessKey* first_key_of(const Work& work, const service::UserId& id) {
  const std::vector<const service::AccessKey*> keys = work.directory().keys_of(id);
  const auto first = std::ranges::find(keys, id.name, &service::AccessKey::name);
  return first == keys.end() ? nullptr : *first;
}

ApiResult<bool> is_due_a_key(const Work& work, const service::User& user, bool new_keys) {
  // The caller's own stays: were the reply lost, they would be locked out.
  if (user.origin == service::Origin::single_sign_on || user.id == service::user_of(work.principal()))
    return false;
  const std::vector<const service::AccessKey*> keys = work.directory().keys_of(user.id);
  const auto is_live = [&](const service::AccessKey* key) { return key->expires_at > work.real_time(); };
  if (!new_keys && std::ranges::any_of(keys, is_live)) return false;
  if (first_key_of(work, user.id) != nullptr) return true;
  if (keys.size() >= service::kMaxAccessKeys)
    return invalid(fmt::format("{} has {} keys; revoke one first", user.id.name, keys.size()));
  const auto is_clusters = [](const service::AccessKey* key) { return !key->cluster.empty(); };
  if (user.origin == service::Origin::key &&
      std::ranges::any_of(work.directory().keys_named(user.id.account, user.id.name), is_clusters)) {
    return invalid(fmt::format("{} cannot get a key, since a cluster's has their name", user.id.name));
  }
  return true;
}

ApiResult<std::string> account_for_row(const Exchange& exchange, const Work& work, const RosterRow& row,
                                       const ImportDefaults& defaults) {
  if (row.account.empty() && defaults.account.empty()) return invalid("it names no account");
  if (row.account.empty()) return defaults.account;
  const bool is_as_written = find_account(work.state(), row.account).has_value();
  return chosen_account(exchange, work.state(), {is_as_written ? row.account : to_lower(row.account)});
}

ApiResult<ImportStep> plan_row(const Exchange& exchange, Work& work, const RosterRow& row,
                               const ImportDefaults& defaults, AddressBook* addresses) {
  if (!row.fault.empty()) return invalid(row.fault);
  if (row.name.empty()) return invalid("it names no user");
  const service::UserId id{BERTH_TRY(account_for_row(exchange, work, row, defaults)), row.name};
  const service::User* before = work.directory().find_user_in_any_case(id);
  if (before == nullptr && addresses != nullptr) before = BERTH_TRY(addresses->find(id.account, row.email));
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
  for (const BudgetKind kind : row.lifted) wanted.erase(kind);
  if (wanted != held) step.allowance = std::move(wanted);
  if (before == nullptr) return step;
  if (user != *before && user.origin == service::Origin::single_sign_on)
    return invalid(fmt::format("the role and address of {} come from the identity provider", user.id.name));
  step.new_key = BERTH_TRY(is_due_a_key(work, user, defaults.new_keys));
  step.outcome =
      user != *before || step.allowance || step.new_key ? ImportOutcome::changed : ImportOutcome::unchanged;
  return step;
}

// Rows that have the same fault share a line.
class RowFaults {
 public:
  void add(int row, const std::string& message) {
    std::vector<std::string>& rows = rows_[message];
    if (rows.empty()) messages_.push_back(message);
    rows.push_back(std::to_string(row));
    ++count_;
  }

  ApiResult<> check() const {
    if (count_ == 0) return {};
    std::string text = "Nothing was changed, because of " + count_of(count_, "row") + ".";
    if (messages_.size() > kMostFaultsShown)
      text += fmt::format(" Here are the first {} faults.", kMostFaultsShown);
    for (std::size_t at = 0; at < std::min(messages_.size(), kMostFaultsShown); ++at) {
      const std::string& message = messages_[at];
      text +=
          fmt::format("\n{}: {}{}", describe(rows_.at(message)), message, message.ends_with('.') ? "" : ".");
    }
    return invalid(text);
  }

 private:
  static std::string describe(std::vector<std::string> rows) {
    const std::size_t count = rows.size();
    if (count == 1) return "Row " + rows.front();
    rows.resize(std::min(count, kMostRowsNamed));
    return fmt::format("{} rows ({}{})", count, join(rows, ", "), count > rows.size() ? ", ..." : "");
  }

  std::vector<std::string> messages_;  // in the order of their first rows
  std::map<std::string, std::vector<std::string>> rows_;
  std::int64_t count_ = 0;
};

ApiResult<std::vector<ImportStep>> plan_rows(const Exchange& exchange, Work& work,
                                             const service::Roster& roster, const ImportDefaults& defaults) {
  std::vector<ImportStep> steps;
  RowFaults faults;
  AddressBook addresses(work.directory());
  std::map<service::UserId, std::size_t> first_steps;  // by the name in lower case
  for (const RosterRow& row : roster.rows) {
    ApiResult<ImportStep> step =
        plan_row(exchange, work, row, defaults, roster.named_by_address ? &addresses : nullptr);
    if (!step) {
      faults.add(row.number, step.error().message);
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
      faults.add(row.number,
                 fmt::format("row {} says something else of {}", other.row->number, user.id.name));
    }
  }
  BERTH_TRY(faults.check());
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

// Gives the user's new key, if they get one.
std::optional<service::AccessKey> take_step(Work& work, const ImportStep& step) {
  const service::UserId& id = step.user.id;
  const bool is_new = step.outcome == ImportOutcome::added;
  invariant(is_new ? service::add_user(work, step.user).has_value()
                   : service::change_user(work, step.user).has_value(),
            "a row that was checked can be acted on");
  if (step.allowance)
    invariant(work.execute(ledger::SetAllowance{id.account, id.name, *step.allowance}).has_value(),
              "an allowance that was read can be set");
  if (!step.new_key) return std::nullopt;
  if (const service::AccessKey* old = first_key_of(work, id)) {
    work.audit(old->id);
    service::erase_key(work, old->id);
  }
  return service::create_user_key(work, id, id.name).value();
}

ApiResult<api::UserImport> import_roster(const Exchange& exchange, const api::NewUserImport& request,
                                         const service::Roster& roster, Work& work) {
  ImportDefaults defaults{.role = to_ledger<service::Role>(request.role.value_or(api::Role::member)),
                          .new_keys = request.new_keys};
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
                          .outcome = step.outcome,
                          .new_key = step.new_key});
    if (request.new_keys && step.user.id == service::user_of(work.principal()))
      done.notes.emplace_back("Your own key is not replaced.");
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
