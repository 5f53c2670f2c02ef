#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "berth/finder.h"

namespace berth::providers {
class Provider;
}  // namespace berth::providers

// Questions put to several accounts at once, each reached through one of the user's profiles.
namespace berth::buyer {

struct Profile {
  std::string name;  // empty for the only account of a command without --profiles
  client::Client client;
};

// The account through which something was seen. Both are empty for the only account.
struct Origin {
  std::string profile;
  std::string account_id;
};

struct KnownAccount {
  Origin origin;
  client::Client client;
  std::shared_ptr<providers::Provider> provider;
  client::Viewpoint viewpoint;
  std::string server;  // a Berth server's address, within which its account ids are unique; empty on AWS
};

struct Accounts {
  std::vector<KnownAccount> known;            // each once, through the first of its profiles that answered
  std::vector<client::RegionStatus> unknown;  // one for each profile that did not answer, with no region
  std::vector<std::string> notes;             // which profiles were left out as another's double
};

// Asks whose each profile is, and with `in_all_regions` which regions it has, all in one round trip. On AWS
// a profile that has answered is not asked again. The failure of a profile with no name is the whole's.
client::Outcome<Accounts> identify(const std::vector<Profile>& profiles, bool in_all_regions);

// Runs `ask` for each index of `accounts.known`, at once on threads of their own. Gives what became of every
// region of every profile, the unknown included. The failure of a profile with no name is the whole's.
using AccountTask = std::function<client::Outcome<std::vector<client::RegionStatus>>(std::size_t index)>;
client::Outcome<std::vector<client::RegionStatus>> for_each_account(const Accounts& accounts,
                                                                    const AccountTask& ask);

// Leaves one row of a reservation that several accounts list: the one that `is_preferred`, or else the first.
template <typename Row>
void count_once(std::vector<Row>& rows, const auto& id_of, const auto& is_preferred) {
  std::map<std::string, std::size_t> index_of;
  std::vector<Row> kept;
  for (Row& row : rows) {
    const auto [entry, is_new] = index_of.try_emplace(id_of(row), kept.size());
    if (is_new) {
      kept.push_back(std::move(row));
    } else if (is_preferred(row)) {
      kept[entry->second] = std::move(row);
    }
  }
  rows = std::move(kept);
}

}  // namespace berth::buyer
