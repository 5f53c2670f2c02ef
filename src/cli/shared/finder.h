#pragma once

#include <string>
#include <vector>

#include "berth/finder.h"
#include "cli/framework/client_options.h"
#include "cli/output/output.h"
#include "providers/provider.h"

// What the commands that ask many regions share.
namespace berth::cli {

// client_options() with --regions in place of --region, --strict, --account and truffle's cosmetic flags.
Options finder_options();

struct Finder {
  client::Client client;
  std::vector<std::string> regions;  // empty for all
};

// Also holds the caller to --account.
Result<Finder> open_finder(const Arguments& arguments);

client::Outcome<providers::Capabilities> capabilities_of(const client::Client& client);

// Names on stderr the regions that did not answer, and gives the exit status. Fails if none answered and
// nothing was found: then no result may be printed, since it would read as "none".
Result<Exit> report_regions(const Arguments& arguments, const std::vector<client::RegionStatus>& regions,
                            bool found_any = false);

// One line for each way in which regions failed.
std::vector<std::string> describe_failures(const std::vector<client::RegionStatus>& regions);

// "`sentence`.", or with gaps "`sentence` in the 28 regions that answered."
std::string nothing_found(std::string_view sentence, const std::vector<client::RegionStatus>& regions);

// EC2's calls show one account's things, even to a Berth server's operator, and no subscription or pod
// reservation. Where that leaves something out, this says so on stderr.
void note_what_ec2_omits(const client::Client& client);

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
