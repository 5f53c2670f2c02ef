#pragma once

#include <string>
#include <string_view>

#include "base/core/result.h"

namespace berth::aws {

struct Partition {
  std::string_view name;            // As in an ARN: "aws", "aws-cn", "aws-us-gov".
  std::string_view dns_suffix;      // "amazonaws.com"
  std::string_view default_region;  // One that every account has, in which to ask for the others.
};

// The commercial partition, unless the region's name says otherwise.
Partition partition_of(std::string_view region);

// Refuses a name that is not letters, digits and hyphens, and so could change the host of a URL.
Result<> check_region(std::string_view region);

// AWS's own URL for a service as signatures name it, such as "ec2". No FIPS or dual-stack hosts.
// Session::endpoint() also heeds the user's settings.
Result<std::string> default_endpoint(std::string_view service, std::string_view region);

}  // namespace berth::aws
