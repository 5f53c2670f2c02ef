#include <algorithm>
#include <span>

#include "api/users.h"
#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/times.h"
#include "fleet/input.h"
#include "service/identity/roster.h"

namespace berth::cli {
namespace {

constexpr std::size_t kMostToldOfRemoval = 10;  // in each list

std::string abridged(api::Names names) {
  if (names.size() <= kMostToldOfRemoval) return join(names, ", ");
  const std::size_t rest = names.size() - kMostToldOfRemoval;
  names.resize(kMostToldOfRemoval);
  return fmt::format("{} and {} more", join(names, ", "), rest);
}

Options unasking_options() {
  return client_options() + Options{ignored_yes_option()};
}

json::Omittable<api::Role> role_if_given(const Arguments& arguments) {
  if (!arguments.has("--role")) return {};
  return json::parse_name<api::Role>(arguments.text("--role")).value();
}

Result<Exit> add_user(const Arguments& arguments) {
  const api::NewUser user{arguments.text("NAME"), *role_if_given(arguments), arguments.text("--email"),
                          text_if_given(arguments, "--account")};
  return send_change(
      arguments, api::kAddUser, user, {},
      {.where_to_look = "berth user list", .done = "Give them the secret: it cannot be shown again."});
}

Result<Exit> list_users(const Arguments& arguments) {
  return show_list(
      arguments, api::kListUsers, {text_if_given(arguments, "--account"), arguments.flag("--all-accounts")},
      {.table = {{"name"}, {"account_name", "ACCOUNT"}, {"role"}, {"email"}, {"origin"}, {"added_by"}}});
}

Result<Exit> set_user(const Arguments& arguments) {
  const api::UserChange change{role_if_given(arguments), text_if_given(arguments, "--email"),
                               text_if_given(arguments, "--account")};
  if (!change.role && !change.email) return fail("say what to change, with --role or --email");
  return send_change(arguments, api::kChangeUser, change, {arguments.text("NAME")},
                     {.where_to_look = "berth user list"});
}

// What a removal takes, for whoever is about to confirm it.
class RemovalStory {
 public:
  RemovalStory(const api::RemovedUser& removed, const TimeZone& zone) : removed_(removed), zone_(zone) {}

  std::string tell() {
    const api::User& user = removed_.user;
    text_ = fmt::format("{}{}, {} of {}", user.name, user.email ? " <" + *user.email + ">" : "",
                        api::name_of(user.role), user.account_name);
    const auto describe_key = [&](const api::Key& key) {
      const auto account = removed_.account_names.find(key.account_id);
      return fmt::format("{}  {}, of {} in {}", key.access_key_id, key.name,
                         key.user.value_or("the cluster " + key.cluster.value_or("")),
                         account != removed_.account_names.end() ? account->second : key.account_id);
    };
    list("Keys to revoke, with their sessions, streams and feeds", removed_.keys, describe_key);
    list("Keys that they made for others, also to revoke", removed_.keys_made, describe_key);
    list("Webhooks to delete", removed_.webhooks, std::identity());
    list("SSH key pairs to delete", removed_.key_pairs, std::identity());
    list("Bookings", removed_.bookings,
         [&](const api::LeftBehind& left) { return describe_fate(left, "is cancelled"); });
    list("Machines", removed_.machines,
         [&](const api::LeftBehind& left) { return describe_fate(left, "is terminated"); });
    list("Users whom they added, who stay", removed_.users_added, [](const api::User& added) {
      return fmt::format("{}, {} of {}", added.name, api::name_of(added.role), added.account_name);
    });
    return text_;
  }

 private:
  template <typename Item, typename Describe>
  void list(std::string_view title, const std::vector<Item>& items, const Describe& describe) {
    if (!items.empty()) text_ += fmt::format("\n  {}:", title);
    const std::size_t told = std::min(items.size(), kMostToldOfRemoval);
    for (const Item& item : std::span(items).first(told)) text_ += "\n    " + printable(describe(item));
    if (told < items.size())
      text_ += fmt::format("\n    and {} more, which -o json lists", items.size() - told);
  }

  std::string describe_fate(const api::LeftBehind& left, std::string_view ending) const {
    std::string fate =
        left.ended ? std::string(ending) : "passes to " + removed_.handed_to.value_or("the account");
    if (left.refund != Money()) fate += fmt::format(", and {} is refunded", dollars(left.refund));
    if (left.forfeit != Money()) fate += fmt::format(", and {} is forfeited", dollars(left.forfeit));
    if (left.reason) fate += ", since it cannot be ended: " + *left.reason;
    return fmt::format("{}  {} x {}, {}, {}: {}", left.id, left.count, left.instance_type, left.state,
                       describe_span(zone_, left.start, left.end), fate);
  }

  const api::RemovedUser& removed_;
  const TimeZone& zone_;
  std::string text_;
};

void warn_of_lockouts(const api::Removal& removal) {
  for (const api::RemovedUser& removed : removal.removed) {
    if (removed.left_without_key.empty()) continue;
    warn(fmt::format(
        "this leaves {} with no key, since {} made theirs: {}. Afterwards, `berth user import FILE` "
        "gives a new key to each in the file who has none",
        count_of(std::ssize(removed.left_without_key), "user"), removed.user.name,
        abridged(removed.left_without_key)));
  }
}

void warn_of_what_stays(const api::RemovedUser& removed) {
  const std::string& name = removed.user.name;
  api::Names endless;
  for (const api::LeftBehind& booking : removed.bookings) {
    if (!booking.end && !booking.ended && !booking.reason) endless.push_back(booking.id);
  }
  if (!endless.empty()) {
    warn(fmt::format("{} with no end date will run on: {}. To cancel their bookings instead, give --end",
                     count_of(std::ssize(endless), "booking"), abridged(endless)));
  }
  if (!removed.open_machines.empty()) {
    warn(fmt::format(
        "the SSH key of {} may still open {}. Terminate them, or take it out of their authorized_keys", name,
        join(removed.open_machines, ", ")));
  }
  if (removed.user.origin == api::name_of(api::UserOrigin::single_sign_on))
    warn(fmt::format("{} can sign in again until the identity provider takes them out of their group", name));
  if (!removed.keys_made.empty())
    note("`berth key create NAME --user USER` replaces a key that they made for someone else.");
}

void tell_removal(const api::Removal& removal, const TimeZone& zone) {
  warn_of_lockouts(removal);
  for (const api::RemovedUser& removed : removal.removed) {
    note(RemovalStory(removed, zone).tell());
    warn_of_what_stays(removed);
  }
}

Result<Exit> remove_user(const Arguments& arguments) {
  if (arguments.has("--hand-over-to") && arguments.flag("--end"))
    return fail("give --hand-over-to or --end, not both");
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const TimeZone zone = BERTH_TRY(fleet_clock(arguments)).zone;
  const std::string name = arguments.text("NAME");
  api::NewRemoval request{text_if_given(arguments, "--account"), text_if_given(arguments, "--hand-over-to"),
                          arguments.flag("--end"), true};
  const auto plan = BERTH_TRY(fetch(server, api::kRemoveUser, request, {name}));
  tell_removal(plan, zone);
  const bool is_table = output_format(arguments) == Format::table;
  if (arguments.flag("--dry-run")) {
    note("Dry run: this would succeed. Nothing was changed.");
    return is_table ? Exit::done : show(arguments, plan.document);
  }
  BERTH_TRY(confirm(arguments, fmt::format("Remove {}?", name)));
  request.dry_run = false;
  const auto done = fetch(server, api::kRemoveUser, request, {name});
  if (!done) return report_failure(done.error(), "berth user list");
  if (done->document.at("removed") != plan.document.at("removed")) {
    note("Things changed meanwhile. This is what was done:");
    tell_removal(*done, zone);
  }
  note(fmt::format("Removed {} from {}.", name, count_of(std::ssize(done->removed), "account")));
  return is_table ? Exit::done : show(arguments, done->document);
}

Result<Exit> import_users(const Arguments& arguments) {
  const std::string bytes = BERTH_TRY(fleet::read_input(arguments.text("FILE"), service::kMostRosterBytes));
  const api::NewUserImport request{crypto::base64_encode(bytes), text_if_given(arguments, "--account"),
                                   role_if_given(arguments), arguments.flag("--dry-run"),
                                   arguments.flag("--new-keys")};
  const auto done = fetch(BERTH_TRY(open_api(arguments)), api::kImportUsers, request);
  // The server's words serve the console too, and so name no option.
  if (!done && done.error().message.starts_with("Name the account,"))
    return fail("Name the account with --account, or give the file a column that is headed Account.");
  if (!done) return report_failure(done.error(), "berth user list");
  for (const std::string& line : done->notes) note(line);
  const auto count = [&](api::ImportOutcome outcome) {
    return std::ranges::count(done->users, outcome, &api::ImportedUser::outcome);
  };
  note(fmt::format("{} {}, {} {}, and {} {} as they were.",
                   request.dry_run ? "Dry run: this would add" : "Added",
                   count_of(count(api::ImportOutcome::added), "user"), request.dry_run ? "change" : "changed",
                   count(api::ImportOutcome::changed), request.dry_run ? "leave" : "left",
                   count(api::ImportOutcome::unchanged)));
  const auto keys = std::ranges::count(done->users, true, &api::ImportedUser::new_key);
  if (const auto again = keys - count(api::ImportOutcome::added); again > 0)
    note(fmt::format("Of those changed, {} {} a new key.", again, request.dry_run ? "would get" : "got"));
  if (!request.dry_run && keys > 0) note("Keep the secrets: they cannot be shown again.");
  return show(arguments, done->document.at("users"),
              {.table = {{"name"},
                         {"account_name", "ACCOUNT"},
                         {"role"},
                         {"email"},
                         {"outcome"},
                         {"access_key_id"},
                         {"secret_access_key"}}});
}

Option role_option(std::string_view help, bool required = false) {
  return {.name = "--role",
          .value = "ROLE",
          .help = help,
          .choices = "viewer|member|admin",
          .required = required};
}

Command remove_user_command() {
  return {
      .name = "user remove",
      .summary = "Remove a user at once, with every key that they have or made",
      .description =
          "It first lists what goes: their keys, sessions, streams, feeds, webhooks and SSH key pairs, and "
          "the "
          "keys that they made for others. By default their bookings and machines pass to the account, and "
          "run "
          "on. Without --account, the operator removes them from every account.",
      .positionals = {{.name = "NAME", .help = "The user's name"}},
      .options =
          Options{account_option(),
                  {.name = "--hand-over-to", .value = "USER", .help = "Who gets their bookings and machines"},
                  {.name = "--end",
                   .help = "Cancel their bookings and terminate their machines, where that can be done"},
                  yes_option(),
                  rehearsal_option()} +
          client_options(),
      .examples = {{"A leaver whose work goes on", "berth user remove ada --hand-over-to bo"}},
      .run = remove_user};
}

Command import_users_command() {
  Option output = output_option();
  output.fallback = "csv";
  return {.name = "user import",
          .summary = "Add or update users from a spreadsheet, and print the new keys as CSV",
          .description =
              "The file needs a column of names or of e-mail addresses. It may also have Role, Account, "
              "GPU-hours per "
              "week and GPU-hours per month. A blank cell changes nothing, and nobody is removed. If any row "
              "has a "
              "fault, nothing is changed, so the file can be corrected and given again. Each user in it who "
              "has no key gets one.",
          .positionals = {{.name = "FILE", .help = "Saved as CSV or as text with tabs; - is standard input"}},
          .options = Options{account_option(),
                             role_option("For new users whose rows give none; by default member"),
                             {.name = "--new-keys",
                              .help = "Replace the first key of each user in the file, except your own"},
                             rehearsal_option()} +
                     unasking_options() + Options{output},
          .examples = {{"A class", "berth user import students.csv > keys.csv"},
                       {"If the keys were lost", "berth user import students.csv --new-keys > keys.csv"}},
          .run = import_users};
}

}  // namespace

Commands user_commands() {
  const Option email{
      .name = "--email", .value = "ADDRESS", .help = "Where their mail goes; empty for nowhere"};
  const Positional name{.name = "NAME", .help = "The user's name"};
  return {
      {.name = "user", .summary = "Manage an account's people on a Berth server"},
      {.name = "user add",
       .summary = "Add a user, and print their first key",
       .description =
           "A viewer reads. A member also books and launches, and changes what is theirs. An admin "
           "changes anything of the account's, and manages its users.",
       .positionals = {name},
       .options =
           Options{role_option("What they may do", true), email, account_option()} + unasking_options(),
       .examples = {{"A student", "berth user add ada --account vision-lab --role member -o json"}},
       .run = add_user},
      {.name = "user list",
       .summary = "List users",
       .options = Options{account_option(), all_accounts_option()} + client_options(),
       .run = list_users},
      {.name = "user set",
       .summary = "Change a user's role or e-mail address, with effect at once",
       .positionals = {name},
       .options = Options{role_option("What they may do"), email, account_option()} + unasking_options(),
       .examples = {{"A promotion", "berth user set ada --role admin"}},
       .run = set_user},
      remove_user_command(),
      import_users_command(),
  };
}

}  // namespace berth::cli
