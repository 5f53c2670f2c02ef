#include "cli/shared/finder.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "api/reservations.h"
#include "api/session.h"
#include "base/core/invariant.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "client/connection.h"
#include "client/parallel.h"
#include "net/aws/endpoint.h"
#include "net/httpd/server.h"

namespace berth::cli {

using client::RegionStatus;

namespace {

Result<std::vector<buyer::Profile>> open_profiles(const Arguments& arguments, client::Options settings) {
  constexpr std::size_t kMostProfiles = 100;
  constexpr std::size_t kSocketsEach = 40;     // one for each region, and a few for other services
  constexpr std::size_t kDescriptorsEach = 3;  // looking up a socket's address takes two more
  std::vector<buyer::Profile> profiles;
  if (!arguments.declares("--profiles") || !arguments.has("--profiles")) return profiles;
  const std::vector<std::string>& names = arguments.list("--profiles");
  if (names.empty()) return fail("--profiles needs at least one name");
  if (names.size() > kMostProfiles)
    return fail("--profiles takes at most {} names, not {}", kMostProfiles, names.size());
  for (const char* other : {"--profile", "--account"}) {
    if (arguments.has(other)) return fail("{} is for one account, so it cannot go with --profiles", other);
  }
  // This raises the limit on open files. Where that falls short, a region that gets no socket is a gap.
  httpd::affordable_connections(names.size() * kSocketsEach, kDescriptorsEach);
  for (const std::string& name : names) {
    settings.profile = name;
    if (settings.trace)
      settings.trace = [name](std::string_view line) { note(fmt::format("{} {}", name, line)); };
    const client::Client* previous = profiles.empty() ? nullptr : &profiles.back().client;
    profiles.push_back({name, BERTH_TRY(client::Connection::open(settings, previous))});
  }
  return profiles;
}

bool spans_profiles(const std::vector<RegionStatus>& regions) {
  return !regions.empty() && !regions.front().profile.empty();
}

// "2 of 30 regions could not be asked"
std::string count_gaps(const std::vector<RegionStatus>& regions) {
  if (!spans_profiles(regions)) {
    return fmt::format("{} of {} could not be asked", std::ranges::count_if(regions, &RegionStatus::is_gap),
                       count_of(std::ssize(regions), "region"));
  }
  std::set<std::string> all;
  std::set<std::string> with_gaps;
  for (const RegionStatus& status : regions) {
    all.insert(status.profile);
    if (status.is_gap()) with_gaps.insert(status.profile);
  }
  return fmt::format("{} of {} could not be asked in full", with_gaps.size(),
                     count_of(std::ssize(all), "account"));
}

}  // namespace

Options finder_options() {
  const Options own{
      {.name = "--regions",
       .value = "REGIONS",
       .help = "Ask only these",
       .alias = "-r,--region",
       .repeat = Repeat::list},
      {.name = "--all-regions", .help = "Ask every region that the account has enabled"},
      {.name = "--strict", .help = "Exit with status 3 if a region could not be asked"},
      {.name = "--account", .value = "ID", .help = "Stop unless the credentials are this account's"},
      {.name = "--no-emoji", .hidden = true},
      {.name = "--accessibility", .hidden = true},
      {.name = "--lang", .value = "LANGUAGE", .fallback = "en", .hidden = true}};
  return own + without("--region", client_options()) +
         Options{timeout_option("5m", "Each region's deadline")};
}

Option profiles_option() {
  return {.name = "--profiles",
          .value = "NAMES",
          .help = "Ask the accounts of these AWS profiles, all at once",
          .repeat = Repeat::list};
}

const client::Client& Finder::client_of(const std::string& profile) const {
  if (profile.empty()) return client;
  const auto found = std::ranges::find(profiles, profile, &buyer::Profile::name);
  invariant(found != profiles.end(), "a row comes from one of the finder's profiles");
  return found->client;
}

Result<Finder> open_finder(const Arguments& arguments) {
  if (arguments.declares("--service") && arguments.text("--service") != "ec2") {
    return fail(
        "Berth leaves out SageMaker's types and quotas; for its training plans, see `berth capacity-blocks "
        "--training-plans`");
  }
  if (arguments.flag("--all-regions") && arguments.has("--regions"))
    return fail("give --all-regions or --regions, not both");
  if (arguments.text("--lang") != "en") warn("Berth has no translations; going on in English");
  if (arguments.flag("--accessibility")) disable_color();
  const std::vector<std::string>& regions = arguments.list("--regions");
  for (const std::string& region : regions) BERTH_TRY(aws::check_region(region));

  client::Options settings = BERTH_TRY(client_settings(arguments));
  if (!regions.empty()) settings.region = regions.front();
  if (std::vector<buyer::Profile> profiles = BERTH_TRY(open_profiles(arguments, settings));
      !profiles.empty()) {
    show_progress("Asking " + count_of(std::ssize(profiles), "account") + "...");
    return Finder{profiles.front().client, regions, std::move(profiles)};
  }
  const client::Outcome<client::Client> only = client::Client::open(std::move(settings));
  // A profile's name may have a comma, so this is said only when there is no such profile.
  if (!only && arguments.declares("--profiles") && arguments.text("--profile").find(',') != std::string::npos)
    return fail("{}\nTo ask several profiles, use --profiles.", only.error().message);
  Finder finder{BERTH_TRY(only), regions};
  if (const std::string wanted = arguments.text("--account"); !wanted.empty()) {
    const std::string actual = BERTH_TRY(finder.client.identity()).account_id;
    if (actual != wanted) return fail("the credentials are for account {}, not {}", actual, quote(wanted));
  }
  show_progress(regions.empty() ? "Asking every region..."
                                : "Asking " + count_of(std::ssize(regions), "region") + "...");
  return finder;
}

client::Outcome<buyer::Accounts> identify_accounts(const Finder& finder) {
  const std::vector<buyer::Profile> only{{"", finder.client}};
  buyer::Accounts accounts =
      BERTH_TRY(buyer::identify(finder.profiles.empty() ? only : finder.profiles, finder.regions.empty()));
  static std::set<std::string> said;  // A watch asks again and again.
  for (const std::string& text : accounts.notes) {
    if (said.insert(text).second) note(printable(text));
  }
  return accounts;
}

std::string describe_origin(const buyer::Origin& origin) {
  return fmt::format("{} ({})", origin.profile, origin.account_id);
}

json::Object with_origin(json::Object record, const buyer::Origin& origin) {
  if (origin.profile.empty()) return record;
  record["account_id"] = origin.account_id;
  record["profile"] = origin.profile;
  return record;
}

client::Outcome<providers::Capabilities> capabilities_of(const client::Client& client) {
  return BERTH_TRY(providers::open(client))->capabilities();
}

std::vector<std::string> describe_failures(const std::vector<RegionStatus>& regions) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> regions_by_cause;
  for (const RegionStatus& status : regions) {
    if (!status.failure) continue;
    const std::string cause = fmt::format("{}: {}", to_string(status.failure->kind), status.failure->message);
    regions_by_cause[{status.profile, cause}].push_back(status.region);
  }
  std::vector<std::string> lines;
  for (const auto& [key, names] : regions_by_cause) {
    const auto& [profile, cause] = key;
    std::string where = join(names, ", ");
    if (!profile.empty()) where = fmt::format("profile {}{}{}", profile, where.empty() ? "" : " in ", where);
    lines.push_back(printable(fmt::format("{}: {}", where, cause)));
  }
  return lines;
}

Result<Exit> report_regions(const Arguments& arguments, const std::vector<RegionStatus>& regions,
                            bool found_any) {
  const auto failed =
      std::ranges::count_if(regions, [](const RegionStatus& status) { return status.failure.has_value(); });
  const auto gaps = std::ranges::count_if(regions, &RegionStatus::is_gap);
  const std::vector<std::string> lines = describe_failures(regions);
  if (failed > 0 && failed == std::ssize(regions) && !found_any) {
    return fail("no {} answered\n  {}", spans_profiles(regions) ? "account" : "region", join(lines, "\n  "));
  }
  if (gaps > 0) {
    warn(fmt::format("the answer is incomplete: {}\n  {}", count_gaps(regions), join(lines, "\n  ")));
  } else if (failed > 0) {
    note(join(lines, "\n"));
  }
  return gaps > 0 && arguments.flag("--strict") ? Exit::incomplete : Exit::done;
}

std::string nothing_found(std::string_view sentence, const std::vector<RegionStatus>& regions) {
  const auto gaps = std::ranges::count_if(regions, &RegionStatus::is_gap);
  if (gaps == 0) return fmt::format("{}.", sentence);
  if (spans_profiles(regions)) return fmt::format("{} in the accounts and regions that answered.", sentence);
  return fmt::format("{} in the {} that answered.", sentence, count_of(std::ssize(regions) - gaps, "region"));
}

void note_what_ec2_omits(const client::Client& client, const std::string& profile) {
  const auto capabilities = capabilities_of(client);
  if (!capabilities || !capabilities->has_json_api) return;
  const client::ApiClient server(client);
  const std::string whose = profile.empty() ? "" : printable(profile) + ": ";
  const auto note_form = [&](api::Form form, const char* noun, const char* command) {
    const auto held = server.list(api::kListReservations, {.form = form});
    if (!held || held->empty()) return;
    note(fmt::format("{}This leaves out your {}: see `berth {} list`.", whose,
                     count_of(std::ssize(*held), noun), command));
  };
  note_form(api::Form::subscriptions, "subscription", "subscription");
  note_form(api::Form::pods, "pod reservation", "pods");
  const client::Outcome<api::Whoami> caller = server.call(api::kWhoami);
  if (!caller || !caller->operator_) return;
  note(whose +
       "This covers the operator's own account only. `berth admin reservations` lists every account's "
       "reservations and their use.");
}

void note_what_ec2_omits(const Finder& finder, const std::vector<RegionStatus>& regions) {
  std::set<std::string> answered;
  for (const RegionStatus& status : regions) {
    if (!status.failure) answered.insert(status.profile);
  }
  for (const std::string& profile : answered) note_what_ec2_omits(finder.client_of(profile), profile);
}

void print_first(const std::string& name, std::string_view when_empty) {
  if (name.empty()) return note(when_empty);
  print(printable(name) + "\n");
}

Result<std::vector<std::string>> regions_or_default(const Finder& finder) {
  if (!finder.regions.empty() || BERTH_TRY(capabilities_of(finder.client)).operator_sets_catalog)
    return finder.regions;
  const std::string configured = finder.client.configured_region().value_or("us-east-1");
  return std::vector{aws::partition_of(configured).name == "aws" ? std::string("us-east-1") : configured};
}

Option service_option() {
  return {
      .name = "--service", .value = "NAME", .fallback = "ec2", .choices = "ec2|sagemaker", .hidden = true};
}

PriceBook look_up_prices(const Finder& finder, const std::vector<std::string>& instance_types) {
  constexpr std::size_t kCallsAtOnce = 5;
  const std::string region = finder.regions.size() == 1 ? finder.regions.front() : "";
  PriceBook book;
  std::optional<client::Failure> failure;
  std::mutex mutex;
  client::in_parallel(instance_types.size(), kCallsAtOnce, [&](std::size_t i) {
    if (const std::scoped_lock lock(mutex); failure) return;
    const auto prices = finder.client.on_demand_prices(instance_types[i], region);
    const std::scoped_lock lock(mutex);
    if (!prices) {
      failure = prices.error();
      return;
    }
    for (const client::Price& price : *prices)
      book[{price.instance_type, price.region}] = {price.hourly_micros};
  });
  if (failure) warn("on-demand prices could not be read, and are left out: " + failure->message);
  return book;
}

double as_real(Money amount) {
  return static_cast<double>(amount.micros) / 1e6;
}

}  // namespace berth::cli
