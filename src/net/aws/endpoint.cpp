#include "net/aws/endpoint.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/core/text.h"

namespace berth::aws {

Partition partition_of(std::string_view region) {
  static constexpr std::array<std::pair<std::string_view, Partition>, 3> kByPrefix{{
      {"cn-", {"aws-cn", "amazonaws.com.cn", "cn-north-1"}},
      {"us-gov-", {"aws-us-gov", "amazonaws.com", "us-gov-west-1"}},
      {"eusc-", {"aws-eusc", "amazonaws.eu", "eusc-de-east-1"}},
  }};
  for (const auto& [prefix, partition] : kByPrefix) {
    if (region.starts_with(prefix)) return partition;
  }
  return {"aws", "amazonaws.com", "us-east-1"};
}

Result<> check_region(std::string_view region) {
  constexpr std::size_t kLongestDnsLabel = 63;
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-';
  };
  if (region.empty() || region.size() > kLongestDnsLabel || region.starts_with('-') ||
      region.ends_with('-') || !std::ranges::all_of(region, allowed)) {
    return fail("{} is not a region's name, such as us-east-1", quote(region));
  }
  return {};
}

Result<std::string> default_endpoint(std::string_view service, std::string_view region) {
  BERTH_TRY(check_region(region));
  const std::string_view prefix = service == "pricing" || service == "sagemaker" ? "api." : "";
  return fmt::format("https://{}{}.{}.{}", prefix, service, region, partition_of(region).dns_suffix);
}

}  // namespace berth::aws
