#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "berth/client.h"

namespace berth::client {

// AWS's limit on an account's concurrent Capacity Blocks of one family, in one region. It starts at 0.
struct BlockQuota {
  std::string family;  // as its instance types begin: "p5en", "p6-b200"
  std::string code;    // "L-4F9BB70B"
  int limit = 0;
};

// The quota of one family if the region has it, or with no family, all of them, sorted.
Outcome<std::vector<BlockQuota>> block_quotas(const Client& client, const Region& region,
                                              std::string_view family = "");

}  // namespace berth::client
