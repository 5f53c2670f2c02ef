#include "buyer/market.h"

#include <algorithm>

#include "base/core/text.h"
#include "base/core/zone.h"
#include "base/crypto/crypto.h"
#include "base/os/clock.h"
#include "client/api_client.h"
#include "client/block_quotas.h"

namespace berth::buyer {
namespace {

constexpr int kAwsBlockLimit = 256;

Outcome<std::optional<Quota>> berth_quota(const client::Client& client, std::string_view name) {
  const Json reply = BERTH_TRY(client::ApiClient(client).get("/v1/quotas"));
  for (const Json& row : reply["quotas"].items()) {
    if (row["name"].text() != name || row["limit"].is_null()) continue;
    return std::optional(Quota{.limit = static_cast<int>(row["limit"].integer()),
                               .used = static_cast<int>(row["used"].integer()),
                               .unit = "instances"});
  }
  return std::optional<Quota>();
}

}  // namespace

std::string tag_of(const Reservation& reservation, const std::string& key) {
  const auto found = reservation.tags.find(key);
  return found == reservation.tags.end() ? "" : found->second;
}

std::string system_charge(const std::string& platform) {
  return fmt::format(
      "AWS bills the operating system, {}, on top of a block's fee; that charge is unknown, and is not "
      "counted against --max-cost",
      platform);
}

std::optional<std::string> Quota::shortfall(int count) const {
  const std::int64_t needed = std::int64_t{count} * per_instance;
  if (needed <= limit - used) return std::nullopt;
  return fmt::format("needs {} {} of quota, and {} of {} are left", needed, unit, std::max(0, limit - used),
                     limit);
}

Outcome<Market> Market::open(client::Client client) {
  const bool on_berth = BERTH_TRY(client.is_berth_server());
  std::string account_id = BERTH_TRY(client.identity()).account_id;
  return Market{std::move(client), on_berth, std::move(account_id)};
}

std::string Market::account() const {
  return fmt::format("{} account {}", on_berth ? "Berth" : "AWS", account_id);
}

Outcome<Time> Market::now() const {
  return BERTH_TRY(viewpoint()).now;
}

Outcome<Viewpoint> Market::viewpoint() const {
  if (on_berth) return client.viewpoint();
  return Viewpoint{.account_id = account_id, .now = os::wall_time()};
}

Outcome<std::map<std::string, Money>> Market::prices(const std::string& instance_type) const {
  std::map<std::string, Money> by_region;
  for (const client::Price& price : BERTH_TRY(client.on_demand_prices(instance_type))) {
    by_region[price.region] = std::max(by_region[price.region], Money{price.hourly_micros});
  }
  return by_region;
}

Outcome<std::optional<Quota>> Market::quota(const client::Region& region,
                                            const client::Hardware& hardware) const {
  if (on_berth) return berth_quota(client, "instances");
  if (const std::string family = client::quota_family(hardware.instance_type); !family.empty()) {
    for (const client::VcpuQuota& quota : BERTH_TRY(region.vcpu_quotas(family))) {
      if (!quota.spot) return std::optional(Quota{quota.limit, quota.used, hardware.vcpus, "vCPUs"});
    }
  }
  return std::optional<Quota>();
}

Outcome<std::optional<int>> Market::block_limit() const {
  if (!on_berth) return std::optional(kAwsBlockLimit);
  const std::optional<Quota> quota = BERTH_TRY(berth_quota(client, "block-instances"));
  return quota ? std::optional(quota->limit) : std::nullopt;
}

// A risk and no obstacle: AWS lists 0 by default, and a purchase that it refuses costs nothing.
std::string Market::block_quota_risk(const client::Region& region, const std::string& instance_type) const {
  if (on_berth) return "";
  const std::string family = instance_type.substr(0, instance_type.find('.'));
  const Outcome<std::vector<client::BlockQuota>> quotas = client::block_quotas(client, region, family);
  if (!quotas) return "the quota for blocks could not be checked: " + quotas.error().message;
  if (quotas->empty() || quotas->front().limit > 0) return "";
  return fmt::format("the quota for {} blocks ({}) is 0, so AWS may refuse the purchase", family,
                     quotas->front().code);
}

Outcome<std::vector<Money>> Market::split_fees(const std::string& instance_type, const std::string& zone,
                                               int count, int pieces, Span span) const {
  const Json reply =
      BERTH_TRY(client::ApiClient(client).get("/v1/split-quote", {{"instance_type", instance_type},
                                                                  {"zone", zone},
                                                                  {"count", std::to_string(count)},
                                                                  {"pieces", std::to_string(pieces)},
                                                                  {"start", format_time(span.start)},
                                                                  {"end", format_time(span.end)}}));
  std::vector<Money> fees;
  for (const Json& text : reply["fees"].items()) {
    const Result<Money> fee = parse_money(text.text());
    if (!fee) return Failure{Failure::Kind::unreachable, "", "the server's quote cannot be read"};
    fees.push_back(*fee);
  }
  return fees;
}

Outcome<std::vector<std::string>> Market::zones(const client::Region& region,
                                                const std::string& instance_type) const {
  std::vector<std::string> names;
  for (const auto& offering : BERTH_TRY(region.type_offerings({{"instance-type", {instance_type}}}))) {
    // AWS's Local Zones, such as us-west-2-lax-1a, have prices of their own.
    if (on_berth || !is_local_zone(offering.zone, region.name())) names.push_back(offering.zone);
  }
  std::ranges::sort(names);
  return names;
}

Outcome<std::optional<client::Hardware>> hardware_in(const client::Region& region,
                                                     const std::string& instance_type) {
  for (const auto& hardware : BERTH_TRY(region.instance_types({{"instance-type", {instance_type}}}))) {
    if (hardware.instance_type == instance_type) return std::optional(hardware);
  }
  return std::optional<client::Hardware>();
}

std::string new_token() {
  return to_hex(crypto::random_bytes(16));
}

}  // namespace berth::buyer
