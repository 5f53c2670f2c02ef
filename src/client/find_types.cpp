#include <algorithm>
#include <map>
#include <set>

#include "client/connection.h"
#include "client/hardware.h"
#include "client/parallel.h"
#include "client/survey.h"
#include "client/type_pattern.h"

// Hardware is the same everywhere, so each region is asked only where it sells what, and each type is then
// described once, by one of the regions that sell it.
namespace berth::client {
namespace {

using Names = std::vector<std::string>;

struct Sales {
  std::string region;
  std::map<std::string, Names> zones_by_type;
  std::optional<Failure> failure;  // of describing types
};

Outcome<Survey<Sales>> survey_sales(const Client& client, const Names& regions,
                                    const std::vector<TypePattern>& patterns, const Names& filter) {
  return survey<Sales>(client, regions, [&](const Region& region) -> Outcome<std::vector<Sales>> {
    Sales sales{region.name()};
    for (TypeOffering& offering : BERTH_TRY(region.type_offerings({{"instance-type", filter}}))) {
      sales.zones_by_type[offering.instance_type].push_back(std::move(offering.zone));
    }
    std::erase_if(sales.zones_by_type, [&](const auto& entry) {
      return !patterns.empty() && std::ranges::none_of(patterns, [&](const TypePattern& pattern) {
        return pattern.matches(entry.first);
      });
    });
    return sales.zones_by_type.empty() ? std::vector<Sales>() : std::vector{std::move(sales)};
  });
}

// Emulators such as moto take a wildcard for a name, and so answer "none".
bool may_have_ignored_wildcards(const Client& client, const Survey<Sales>& sales, const Names& filter) {
  const Connection& connection = *Connection::of(client);
  const auto is_wild = [](const std::string& value) {
    return value.find_first_of("*?") != std::string::npos;
  };
  const auto is_named = [&](const auto& entry) { return std::ranges::count(filter, entry.first) > 0; };
  const auto answered = [](const RegionStatus& status) { return !status.failure; };
  return connection.session().has_custom_endpoint("ec2") && connection.known_to_be_berth() == false &&
         std::ranges::any_of(filter, is_wild) && std::ranges::any_of(sales.regions, answered) &&
         std::ranges::all_of(sales.items,
                             [&](const Sales& s) { return std::ranges::all_of(s.zones_by_type, is_named); });
}

// Gives each type that is still unknown to one region that sells it and has not failed.
std::vector<std::pair<Sales*, Names>> share_out(std::vector<Sales>& all_sales, const HardwareByType& known) {
  constexpr std::size_t kFairShare = 100;
  std::map<Sales*, Names> shares;
  std::set<std::string> taken;
  for (const std::size_t limit : {kFairShare, SIZE_MAX}) {
    for (Sales& sales : all_sales) {
      for (const auto& [type, zones] : sales.zones_by_type) {
        if (sales.failure || known.contains(type) || taken.contains(type) || shares[&sales].size() >= limit)
          continue;
        shares[&sales].push_back(type);
        taken.insert(type);
      }
    }
  }
  return {shares.begin(), shares.end()};
}

HardwareByType describe_all(const Client& client, std::vector<Sales>& all_sales) {
  HardwareByType known;
  for (auto shares = share_out(all_sales, known); !shares.empty(); shares = share_out(all_sales, known)) {
    std::vector<Outcome<HardwareByType>> replies(shares.size());
    in_parallel(shares.size(), shares.size(), [&](std::size_t i) {
      // A fresh deadline: the first may have been spent in waiting for another region.
      replies[i] = describe_types(client.in(shares[i].first->region).with_one_deadline(), shares[i].second);
    });
    for (std::size_t i = 0; i < shares.size(); ++i) {
      if (!replies[i]) {
        shares[i].first->failure = replies[i].error();
        continue;
      }
      known.merge(*replies[i]);
      for (const std::string& type : shares[i].second) known.emplace(type, Hardware{type});
    }
  }
  return known;
}

}  // namespace

Outcome<Survey<TypeInRegion>> find_instance_types(const Client& client, const TypeQuery& query) {
  std::vector<TypePattern> patterns;
  Names filter;
  for (const std::string& text : query.patterns) {
    const Result<TypePattern> pattern = TypePattern::compile(text);
    if (!pattern) return Failure{Failure::Kind::refused, "", pattern.error().message};
    patterns.push_back(*pattern);
    filter.push_back(pattern->filter());
  }
  if (std::ranges::count(filter, "*") > 0) filter.clear();

  Survey<Sales> sales = BERTH_TRY(survey_sales(client, query.regions, patterns, filter));
  if (may_have_ignored_wildcards(client, sales, filter)) {
    sales = BERTH_TRY(survey_sales(client, query.regions, patterns, {}));
  }
  const HardwareByType hardware = describe_all(client, sales.items);

  Survey<TypeInRegion> found{.regions = std::move(sales.regions)};
  for (Sales& of_region : sales.items) {
    for (auto& [type, zones] : of_region.zones_by_type) {
      std::ranges::sort(zones);
      if (hardware.contains(type)) {
        found.items.push_back({hardware.at(type), of_region.region, std::move(zones)});
      } else {
        std::ranges::find(found.regions, of_region.region, &RegionStatus::region)->failure =
            of_region.failure;
      }
    }
  }
  std::ranges::sort(found.items, [](const TypeInRegion& a, const TypeInRegion& b) {
    return std::tie(a.hardware.instance_type, a.region) < std::tie(b.hardware.instance_type, b.region);
  });
  return found;
}

}  // namespace berth::client
