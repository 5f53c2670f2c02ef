#include "client/survey.h"

#include <algorithm>

#include "base/core/text.h"
#include "client/connection.h"
#include "client/parallel.h"

namespace berth::client {
namespace {

constexpr std::size_t kRegionsAtOnce = 64;

}  // namespace

Outcome<std::vector<RegionStatus>> for_each_region(const Client& client,
                                                   const std::vector<std::string>& regions,
                                                   const std::function<Outcome<>(const Region&)>& ask) {
  // Without credentials there is one thing to say, not one for each region.
  if (const auto credentials = Connection::of(client)->session().credentials(); !credentials) {
    return Failure{Failure::Kind::denied, "", credentials.error().message};
  }
  std::vector<RegionStatus> statuses;
  for (const std::string& name : regions.empty() ? BERTH_TRY(client.regions()) : regions)
    statuses.push_back({name});
  in_parallel(statuses.size(), kRegionsAtOnce, [&](std::size_t i) {
    const Outcome<> outcome = ask(client.in(statuses[i].region).with_one_deadline());
    if (!outcome) statuses[i].failure = outcome.error();
  });
  // A Berth server answers for any region, so a misspelt one would read as empty.
  if (!regions.empty() && Connection::of(client)->known_to_be_berth() == true) {
    const Outcome<std::vector<std::string>> listed = client.regions();
    const std::vector<std::string>& known = listed ? *listed : regions;
    for (RegionStatus& status : statuses) {
      if (std::ranges::count(known, status.region) > 0) continue;
      status.failure = Failure{Failure::Kind::refused, "", "this server's regions are " + join(known, ", ")};
    }
  }
  return statuses;
}

}  // namespace berth::client
