#include <algorithm>

#include "client/block_quotas.h"
#include "client/hardware.h"
#include "client/ultraserver.h"
#include "providers/ec2_provider.h"

namespace berth::providers {
namespace {

constexpr int kMostInBlocks = 256;

class AwsProvider final : public Ec2Provider {
 public:
  using Ec2Provider::Ec2Provider;

  Outcome<std::string> account_id() override { return BERTH_TRY(viewpoint()).account_id; }
  Viewpoint viewpoint_at(Time now) const override { return {.now = now}; }

  // EC2 may not describe even a rack's instances, so only a search shows whether a region sells it.
  Outcome<std::optional<Hardware>> hardware(const RegionRef& region, const std::string& type) override {
    if (const UltraServer* rack = find_ultraserver(type)) return std::optional(rack->hardware());
    return Ec2Provider::hardware(region, type);
  }

  // With each rack in place of its instances, which are not sold apart.
  List<Hardware> accelerated_types(const RegionRef& region) override {
    std::vector<Hardware> types = BERTH_TRY(Ec2Provider::accelerated_types(region));
    for (const UltraServer& rack : known_ultraservers()) {
      if (std::ranges::count(types, rack.member, &Hardware::instance_type) > 0)
        types.push_back(rack.hardware());
    }
    std::erase_if(types, [](const Hardware& type) {
      return is_ultraserver_type(type.instance_type) && !names_ultraserver(type.instance_type);
    });
    return types;
  }

  Outcome<std::optional<SoldTerms>> sold_terms(const std::string& /*reservation_id*/) override { return {}; }

  Outcome<std::optional<Quota>> quota(const RegionRef& region, const Hardware& hardware,
                                      Span /*span*/) override {
    const std::string family = quota_family(hardware.instance_type);
    if (family.empty()) return {};
    for (const VcpuQuota& listed : BERTH_TRY(in(region).vcpu_quotas(family))) {
      if (!listed.spot) return std::optional(Quota{listed.limit, listed.used, hardware.vcpus, "vCPUs"});
    }
    return {};
  }

  List<Allowance> allowances(Time /*until*/) override { return {}; }
  Outcome<std::optional<Quota>> gpu_quota(const Hardware& /*hardware*/, Span /*span*/) override { return {}; }

  Outcome<std::optional<int>> block_limit() override { return std::optional(kMostInBlocks); }

  // Only a risk: AWS lists 0 by default, and a purchase that it refuses costs nothing.
  std::string block_quota_risk(const RegionRef& region, const std::string& type) override {
    const UltraServer* rack = find_ultraserver(type);
    const std::string family = family_of(rack == nullptr ? type : rack->member);
    const List<BlockQuota> quotas = block_quotas(library(), in(region), family);
    if (!quotas) return "the quota for blocks could not be checked: " + quotas.error().message;
    if (quotas->empty() || quotas->front().limit > 0) return "";
    return fmt::format("the quota for {} blocks ({}) is 0, so AWS may refuse the purchase", family,
                       quotas->front().code);
  }

  Outcome<std::optional<std::vector<Money>>> split_fees(const std::string& /*type*/,
                                                        const std::string& /*zone*/, int /*count*/,
                                                        int /*pieces*/, Span /*span*/) override {
    return {};
  }
};

}  // namespace

std::shared_ptr<Provider> open_aws(const Client& client) {
  return std::make_shared<AwsProvider>(client, Capabilities{.name = "AWS",
                                                            .read_lag = 5 * kMinute,
                                                            .largest_block = kLargestBlock,
                                                            .late_end = kHour,
                                                            .has_local_zones = true,
                                                            .has_commitments = true,
                                                            .bills_extras = true,
                                                            .has_efa = true});
}

}  // namespace berth::providers
