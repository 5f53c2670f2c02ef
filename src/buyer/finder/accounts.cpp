#include "buyer/finder/accounts.h"

#include <algorithm>
#include <future>
#include <optional>

#include "base/core/text.h"
#include "client/connection.h"
#include "client/parallel.h"
#include "providers/provider.h"

namespace berth::buyer {
namespace {

using client::Failure;
using client::Outcome;
using client::RegionStatus;

// Each takes a thread and a socket for every region.
constexpr std::size_t kAccountsAtOnce = 25;

Outcome<KnownAccount> identify_one(const Profile& profile, bool in_all_regions) {
  const client::Client& client = profile.client;
  client::Connection& connection = *client::Connection::of(client);
  // viewpoint() would ask this only after the list of regions had shown whose server it is.
  auto asking = std::async(std::launch::async,
                           [&] { return connection.identity.get([&] { return client.identity(); }); });
  if (in_all_regions) BERTH_TRY(client.regions());
  BERTH_TRY(asking.get());
  KnownAccount account{.client = client,
                       .provider = BERTH_TRY(providers::open(client)),
                       .viewpoint = BERTH_TRY(client.viewpoint())};
  if (!profile.name.empty()) account.origin = {profile.name, account.viewpoint.account_id};
  if (account.viewpoint.on_berth)
    account.server = BERTH_TRY(connection.endpoint("ec2", connection.home_region()));
  return account;
}

RegionStatus whole_profile_failed(const std::string& profile, Failure failure) {
  // A region that lacks a feature is no gap, but an account that was never asked is.
  if (failure.kind == Failure::Kind::unsupported) failure.kind = Failure::Kind::refused;
  return {.failure = std::move(failure), .profile = profile};
}

}  // namespace

Outcome<Accounts> identify(const std::vector<Profile>& profiles, bool in_all_regions) {
  std::vector<Outcome<KnownAccount>> answers(profiles.size(), Failure());
  client::in_parallel(profiles.size(), profiles.size(),
                      [&](std::size_t i) { answers[i] = identify_one(profiles[i], in_all_regions); });
  Accounts accounts;
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    const std::string& name = profiles[i].name;
    const Outcome<KnownAccount>& answer = answers[i];
    if (!answer) {
      if (name.empty()) return answer.error();
      accounts.unknown.push_back(whole_profile_failed(name, answer.error()));
      continue;
    }
    const auto earlier = std::ranges::find_if(accounts.known, [&](const KnownAccount& other) {
      return other.server == answer->server && other.origin.account_id == answer->origin.account_id;
    });
    if (earlier == accounts.known.end()) {
      accounts.known.push_back(*answer);
    } else {
      accounts.notes.push_back(fmt::format("Profiles {0} and {1} are both account {2}, so only {0} is asked.",
                                           quote(earlier->origin.profile), quote(name),
                                           earlier->origin.account_id));
    }
  }
  return accounts;
}

Outcome<std::vector<RegionStatus>> for_each_account(const Accounts& accounts, const AccountTask& ask) {
  std::vector<Outcome<std::vector<RegionStatus>>> answers(accounts.known.size());
  client::in_parallel(answers.size(), kAccountsAtOnce, [&](std::size_t i) { answers[i] = ask(i); });
  std::vector<RegionStatus> statuses = accounts.unknown;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const std::string& profile = accounts.known[i].origin.profile;
    if (!answers[i]) {
      if (profile.empty()) return answers[i].error();
      statuses.push_back(whole_profile_failed(profile, answers[i].error()));
      continue;
    }
    for (const RegionStatus& status : *answers[i])
      statuses.push_back({status.region, status.failure, profile});
  }
  return statuses;
}

}  // namespace berth::buyer
