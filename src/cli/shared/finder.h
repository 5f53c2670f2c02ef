#pragma once

#include <string>
#include <vector>

#include "berth/finder.h"
#include "buyer/finder/accounts.h"
#include "cli/framework/client_options.h"
#include "cli/output/output.h"
#include "providers/provider.h"

// What the commands that ask many regions share.
namespace berth::cli {

// client_options() with --regions in place of --region, --strict, --account and truffle's cosmetic flags.
Options finder_options();

// --profiles, which open_finder() reads.
Option profiles_option();

struct Finder {
  client::Client client;                 // with --profiles, the first's
  std::vector<std::string> regions;      // empty for all
  std::vector<buyer::Profile> profiles;  // empty without --profiles

  // The client of one of `profiles`, or for no name the only one.
  const client::Client& client_of(const std::string& profile) const;
};

// Also holds the caller to --account.
Result<Finder> open_finder(const Arguments& arguments);

// The accounts of --profiles, or the only one. Says on stderr, once, which profiles are the same account.
client::Outcome<buyer::Accounts> identify_accounts(const Finder& finder);

// "research (111122223333)"
std::string describe_origin(const buyer::Origin& origin);

// Adds `account_id` and `profile`, unless the origin is the only account.
json::Object with_origin(json::Object record, const buyer::Origin& origin);

client::Outcome<providers::Capabilities> capabilities_of(const client::Client& client);

// Names on stderr the regions that did not answer, and gives the exit status. Fails if none answered and
// nothing was found: then no result may be printed, since it would read as "none".
Result<Exit> report_regions(const Arguments& arguments, const std::vector<client::RegionStatus>& regions,
                            bool found_any = false);

// One line for each way in which regions failed, in each profile.
std::vector<std::string> describe_failures(const std::vector<client::RegionStatus>& regions);

// "`sentence`.", or with gaps "`sentence` in the 28 regions that answered."
std::string nothing_found(std::string_view sentence, const std::vector<client::RegionStatus>& regions);

// EC2's calls show one account's things, even to a Berth server's operator, and no subscription or pod
// reservation. Where that leaves something out, this says so on stderr.
void note_what_ec2_omits(const client::Client& client, const std::string& profile = "");
// The same for each of the finder's accounts that has answered.
void note_what_ec2_omits(const Finder& finder, const std::vector<client::RegionStatus>& regions);

// For --pick-first: prints the name, or if it is empty says `when_empty` on stderr, out of a pipe's way.
void print_first(const std::string& name, std::string_view when_empty);

// For `list` and `quotas`. Without --regions: us-east-1, as in truffle; in other partitions the profile's
// region; on a Berth server, all.
Result<std::vector<std::string>> regions_or_default(const Finder& finder);

// --service, which open_finder() reads.
Option service_option();

// On-demand prices by type and region. Warns if they cannot be read; those that are not known are missing.
using PriceBook = std::map<std::pair<std::string, std::string>, Money>;
PriceBook look_up_prices(const Finder& finder, const std::vector<std::string>& instance_types);

// As a number of dollars, for truffle's JSON.
double as_real(Money amount);

}  // namespace berth::cli
