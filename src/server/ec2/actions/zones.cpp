#include <array>

#include "base/core/text.h"
#include "base/core/zone.h"
#include "ledger/queries.h"
#include "server/ec2/action.h"
#include "server/ec2/filters.h"
#include "server/ec2/page.h"
#include "server/ec2/parameters.h"

namespace berth::server::ec2 {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view kNoOptIn = "opt-in-not-required";
constexpr std::string_view kZoneType = "availability-zone";

// What these actions tell of one of the ledger's pools.
struct Pool {
  std::string region;
  std::string zone;
  std::string instance_type;
  Money spot_rate;
  Time priced_at{};
};

// By zone, then type.
ApiResult<std::vector<Pool>> copy_pools(Context& context) {
  return context.reader.copy([&](service::Work& work) -> ApiResult<std::vector<Pool>> {
    const ledger::State& state = work.state();
    std::vector<Pool> pools;
    for (const auto& [key, pool] : state.pools())
      pools.push_back({pool.region, pool.zone, pool.type->name,
                       spot_rate(state, context.caller.account, pool), state.now()});
    return pools;
  });
}

ApiResult<> check_known(const Names& asked, const std::set<std::string>& known, std::string_view noun) {
  for (const std::string& name : asked) {
    if (!known.contains(name))
      return refuse(kInvalidValue, "The {} {} does not exist here.", noun, quote(name));
  }
  return {};
}

struct Region {
  const std::string& name;
  std::string_view endpoint;
};

constexpr auto kRegionFields = std::to_array<Field<Region>>({
    {"endpoint", [](const Region& row, Test test) { return test(row.endpoint); }},
    {"opt-in-status", [](const Region& /*row*/, Test test) { return test(kNoOptIn); }},
    {"region-name", [](const Region& row, Test test) { return test(row.name); }},
});

// The call may be signed for any region: this is how a client learns which there are.
ApiResult<Step> describe_regions(const Params& params) {
  const auto filters = BERTH_TRY(Filters<Region>::read(params, kRegionFields));
  const Names asked = params.texts("RegionName");
  BERTH_TRY(params.boolean("AllRegions"));  // none needs opting in to
  return [=](Context& context) -> ApiResult<> {
    std::set<std::string> regions;
    for (const Pool& pool : BERTH_TRY(copy_pools(context))) regions.insert(pool.region);
    BERTH_TRY(check_known(asked, regions, "region"));
    const std::string_view endpoint = context.call.request().header("Host").value_or("");
    XmlWriter& xml = context.xml;
    const auto set = xml.scope("regionInfo");
    for (const std::string& name : regions) {
      if (!selects(asked, name) || !filters.pass({name, endpoint})) continue;
      xml.open("item")
          .text("regionName", name)
          .text("regionEndpoint", endpoint)
          .text("optInStatus", kNoOptIn)
          .close();
    }
    return {};
  };
}

struct Zone {
  const std::string& region;
  const std::string& name;
  std::string id;
};

constexpr auto kZoneFields = std::to_array<Field<Zone>>({
    {"group-name", [](const Zone& row, Test test) { return test(row.region); }},
    {"network-border-group", [](const Zone& row, Test test) { return test(row.region); }},
    {"opt-in-status", [](const Zone& /*row*/, Test test) { return test(kNoOptIn); }},
    {"region-name", [](const Zone& row, Test test) { return test(row.region); }},
    {"state", [](const Zone& /*row*/, Test test) { return test("available"); }},
    {"zone-id", [](const Zone& row, Test test) { return test(row.id); }},
    {"zone-name", [](const Zone& row, Test test) { return test(row.name); }},
    {"zone-type", [](const Zone& /*row*/, Test test) { return test(kZoneType); }},
});

ApiResult<Step> describe_zones(const Params& params) {
  const auto filters = BERTH_TRY(Filters<Zone>::read(params, kZoneFields));
  const Names asked_names = params.texts("ZoneName");
  const Names asked_ids = params.texts("ZoneId");
  BERTH_TRY(params.boolean("AllAvailabilityZones"));
  return [=](Context& context) -> ApiResult<> {
    const std::string& region = context.caller.region;
    std::set<std::string> names;
    std::set<std::string> ids;
    for (const Pool& pool : BERTH_TRY(copy_pools(context))) {
      if (pool.region == region && names.insert(pool.zone).second) ids.insert(zone_id(region, pool.zone));
    }
    BERTH_TRY(check_known(asked_names, names, "availability zone"));
    BERTH_TRY(check_known(asked_ids, ids, "zone id"));
    XmlWriter& xml = context.xml;
    const auto set = xml.scope("availabilityZoneInfo");
    for (const std::string& name : names) {
      const Zone zone{region, name, zone_id(region, name)};
      if (!selects(asked_names, name) || !selects(asked_ids, zone.id) || !filters.pass(zone)) continue;
      const auto item = xml.scope("item");
      xml.text("zoneName", name)
          .text("zoneId", zone.id)
          .text("zoneState", "available")
          .text("zoneType", kZoneType)
          .text("optInStatus", kNoOptIn)
          .text("regionName", region)
          .text("groupName", region)
          .text("networkBorderGroup", region);
      xml.open("messageSet").close();
    }
    return {};
  };
}

struct TypeOffering {
  std::string instance_type;
  std::string location;

  auto operator<=>(const TypeOffering&) const = default;
};

constexpr auto kOfferingFields = std::to_array<Field<TypeOffering>>({
    {"instance-type", [](const TypeOffering& row, Test test) { return test(row.instance_type); }},
    {"location", [](const TypeOffering& row, Test test) { return test(row.location); }},
});

std::string location_of(const Pool& pool, std::string_view location_type) {
  if (location_type == "region") return pool.region;
  return location_type == kZoneType ? pool.zone : zone_id(pool.region, pool.zone);
}

ApiResult<Step> describe_type_offerings(const Params& params) {
  const auto filters = BERTH_TRY(Filters<TypeOffering>::read(params, kOfferingFields));
  const std::string location_type =
      BERTH_TRY(read_choice(params, "LocationType", {"region", kZoneType, "availability-zone-id"}))
          .value_or("region");
  Page page = BERTH_TRY(Page::read(params, 5, 1000));
  return [=](Context& context) mutable -> ApiResult<> {
    std::set<TypeOffering> offerings;
    for (const Pool& pool : BERTH_TRY(copy_pools(context))) {
      if (pool.region == context.caller.region)
        offerings.insert({pool.instance_type, location_of(pool, location_type)});
    }
    XmlWriter& xml = context.xml.open("instanceTypeOfferingSet");
    for (const TypeOffering& offering : offerings) {
      if (!filters.pass(offering) || !page.take(offering.instance_type + " " + offering.location)) continue;
      const auto item = xml.scope("item");
      xml.text("instanceType", offering.instance_type)
          .text("locationType", location_type)
          .text("location", offering.location);
    }
    page.finish(xml.close());
    return {};
  };
}

constexpr auto kSpotFields = std::to_array<Field<Pool>>({
    {"availability-zone", [](const Pool& row, Test test) { return test(row.zone); }},
    {"availability-zone-id", [](const Pool& row, Test test) { return test(zone_id(row.region, row.zone)); }},
    {"instance-type", [](const Pool& row, Test test) { return test(row.instance_type); }},
    {"product-description", [](const Pool& /*row*/, Test test) { return test(ledger::kLinux); }},
});

// Spot prices follow the fleet file, not a market, so every period is given the price in force.
ApiResult<Step> describe_spot_prices(const Params& params) {
  const auto filters = BERTH_TRY(Filters<Pool>::read(params, kSpotFields));
  const Names types = params.texts("InstanceType");
  const Names products = params.texts("ProductDescription");
  const bool for_linux = selects(products, ledger::kLinux) || selects(products, "Linux/UNIX (Amazon VPC)");
  const ZoneChoice choice = BERTH_TRY(ZoneChoice::read(params));
  BERTH_TRY(params.time("StartTime"));
  BERTH_TRY(params.time("EndTime"));
  Page page = BERTH_TRY(Page::read(params));
  return [=](Context& context) mutable -> ApiResult<> {
    const std::vector<Pool> pools = BERTH_TRY(copy_pools(context));
    const std::string zone = BERTH_TRY(context.reader.look(
        [&](service::Work& work) { return choice.resolve(work.state().fleet(), context.caller.region); }));
    XmlWriter& xml = context.xml.open("spotPriceHistorySet");
    for (const Pool& pool : pools) {
      const bool asked =
          for_linux && pool.region == context.caller.region && (zone.empty() || pool.zone == zone);
      if (!asked || !selects(types, pool.instance_type) || !filters.pass(pool)) continue;
      if (!page.take(pool.zone + " " + pool.instance_type)) continue;
      const auto item = xml.scope("item");
      xml.text("availabilityZone", pool.zone)
          .text("availabilityZoneId", zone_id(pool.region, pool.zone))
          .text("instanceType", pool.instance_type)
          .text("productDescription", ledger::kLinux)
          .text("spotPrice", format_money(pool.spot_rate))
          .time("timestamp", pool.priced_at);
    }
    page.finish(xml.close());
    return {};
  };
}

}  // namespace

Actions zone_actions() {
  return {{"DescribeAvailabilityZones", Permission::account, Effect::lists, describe_zones},
          {"DescribeInstanceTypeOfferings", Permission::account, Effect::lists, describe_type_offerings},
          {"DescribeRegions", Permission::account, Effect::lists, describe_regions},
          {"DescribeSpotPriceHistory", Permission::account, Effect::lists, describe_spot_prices}};
}

}  // namespace berth::server::ec2
