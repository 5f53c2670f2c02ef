#pragma once

// What a controller can tell the ledger. Each step is harmless if it is repeated or comes late.

#include <variant>

#include "api/cluster.h"
#include "client/api_client.h"
#include "controllers/common/ledger_snapshot.h"

namespace berth::controllers {

struct FailNode {
  std::string node;
  std::string reason;
  bool dead = true;  // or only unfit for new work; the ledger fails it either way
};
struct RestoreNode {
  std::string node;
};
struct ReportDrained {
  std::string node;
  std::int64_t order = 0;
};
struct ReleaseSlot {
  PodSlot slot;
};
using LedgerStep = std::variant<api::NodeReport, api::QueueReport, FailNode, RestoreNode, ReportDrained,
                                api::Claim, ReleaseSlot>;

// For the log: "hand back gpu-3".
std::string summary_of(const LedgerStep& step);

client::ApiRequest request_for(const LedgerStep& step, const std::string& cluster);

}  // namespace berth::controllers
