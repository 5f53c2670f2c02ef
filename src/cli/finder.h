#pragma once

#include <string>
#include <vector>

#include "berth/finder.h"
#include "cli/client_options.h"
#include "cli/output.h"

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

// What a query found, as `-o json` shows it.
struct Answer {
  Json::Array records;
  std::vector<client::RegionStatus> regions;
};

// Names on stderr the regions that did not answer, and gives the exit status. Fails if none answered and
// nothing was found: then no result may be printed, since it would read as "none".
Result<Exit> report_regions(const Arguments& arguments, const std::vector<client::RegionStatus>& regions,
                            bool found_any = false);

// One line for each way in which regions failed.
std::vector<std::string> describe_failures(const std::vector<client::RegionStatus>& regions);

// "`sentence`.", or with gaps "`sentence` in the 28 regions that answered."
std::string nothing_found(std::string_view sentence, const std::vector<client::RegionStatus>& regions);

// The longest of `regions` that the zone's name starts with: us-west-2 for us-west-2-lax-1a. Empty if none.
std::string region_of_zone(std::string_view zone, const std::vector<std::string>& regions);

// Where `list` and `quotas` look without --regions: us-east-1, or the profile's region in other partitions.
std::string default_single_region(const client::Client& client);

// On-demand prices by type and region. Warns if they cannot be read; those that are not known are missing.
using PriceBook = std::map<std::pair<std::string, std::string>, Money>;
PriceBook look_up_prices(const Finder& finder, const std::vector<std::string>& instance_types);

// As a number of dollars, for truffle's JSON.
double as_real(Money amount);

}  // namespace berth::cli
