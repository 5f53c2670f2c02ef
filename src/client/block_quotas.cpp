#include "client/block_quotas.h"

#include <algorithm>
#include <array>

#include "base/core/text.h"
#include "client/json_call.h"

namespace berth::client {
namespace {

struct Published {
  std::string_view family;
  const char* code;
};

// The codes that are known. Each costs one call to read, where the list costs a dozen.
constexpr auto kPublished = std::to_array<Published>({{"p4d", "L-2C8F52B3"},
                                                      {"p4de", "L-CFF3E941"},
                                                      {"p5", "L-DA6814F2"},
                                                      {"p5e", "L-C45F30BC"},
                                                      {"p5en", "L-4F9BB70B"},
                                                      {"p6-b200", "L-8B23CEF3"},
                                                      {"trn1", "L-2E30FD7D"},
                                                      {"trn2", "L-64569A79"}});

bool is_published(std::string_view family) {
  return std::ranges::count(kPublished, family, &Published::family) > 0;
}

int whole(double limit) {
  return static_cast<int>(std::clamp(limit, 0.0, 1e9));
}

// "p6-b200" for "Concurrent P6-B200 Capacity Blocks per account". Empty for any other quota.
std::string family_named(std::string_view quota_name) {
  constexpr std::string_view kStart = "concurrent ";
  constexpr std::string_view kEnd = " capacity blocks per account";
  const std::string name = to_lower(quota_name);
  if (name.size() <= kStart.size() + kEnd.size() || !name.starts_with(kStart) || !name.ends_with(kEnd))
    return "";
  return name.substr(kStart.size(), name.size() - kStart.size() - kEnd.size());
}

// Newer families are found by name, so that they need no new release of Berth.
Outcome<std::vector<BlockQuota>> unpublished_quotas(Connection& connection, const std::string& region) {
  const Call call{.service = "servicequotas",
                  .region = region,
                  .action = "ListServiceQuotas",
                  .deadline = connection.deadline_from_now()};
  json::Object query{{"ServiceCode", "ec2"}, {"MaxResults", 100}};
  std::vector<BlockQuota> quotas;
  while (true) {
    const json::Value reply = BERTH_TRY(read_json(connection, call, "ServiceQuotasV20190624", query));
    const json::View page(reply);
    for (const json::View quota : page["Quotas"].items()) {
      const std::string family = family_named(quota["QuotaName"].text());
      if (family.empty() || is_published(family)) continue;
      if (quota["Value"].is_null()) return garbled(call, "a quota holds no value");
      quotas.push_back({family, quota["QuotaCode"].text(), whole(quota["Value"].real())});
    }
    if (page["NextToken"].text().empty()) return quotas;
    query["NextToken"] = page["NextToken"].value();
  }
}

}  // namespace

Outcome<std::vector<BlockQuota>> block_quotas(const Client& client, const Region& region,
                                              std::string_view family) {
  std::vector<BlockQuota> quotas;
  if (!is_published(family)) quotas = BERTH_TRY(unpublished_quotas(*Connection::of(client), region.name()));
  std::erase_if(quotas, [&](const BlockQuota& quota) { return !family.empty() && quota.family != family; });
  for (const Published& known : kPublished) {
    if (!family.empty() && known.family != family) continue;
    if (const std::optional<double> limit = BERTH_TRY(region.service_quota(known.code)))
      quotas.push_back({std::string(known.family), known.code, whole(*limit)});
  }
  std::ranges::sort(quotas, {}, &BlockQuota::family);
  return quotas;
}

}  // namespace berth::client
