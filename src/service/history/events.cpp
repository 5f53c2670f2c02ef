#include "service/history/events.h"

#include <fnmatch.h>
#include <algorithm>

#include "api/events.h"

namespace berth::service {
namespace {

constexpr std::string_view kWarning = "Capacity Block Expiration Warning";
constexpr std::string_view kOldWarning = "EC2 Capacity Block Expire Warning";

}  // namespace

std::string format_envelope(const ledger::Event& event, std::string_view type) {
  json::Object detail;
  for (const auto& [key, value] : event.detail)
    detail[key] = std::visit([](const auto& held) { return json::encode(held); }, value);
  api::Event envelope{"0",
                      event.id,
                      type.empty() ? event.type : std::string(type),
                      event.source,
                      event.account,
                      event.time,
                      event.region,
                      {},
                      std::move(detail)};
  if (!event.user.empty()) envelope.user = event.user;
  if (!event.resource.empty()) envelope.resources.push_back(event.resource);
  return json::compact(json::encode(envelope));
}

std::optional<std::string_view> subscribed_type(const ledger::Event& event,
                                                const std::vector<std::string>& types) {
  const auto matches = [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), event.type.c_str(), FNM_NOESCAPE) == 0;
  };
  if (event.type == kWarning && std::ranges::count(types, kOldWarning) > 0) return kOldWarning;
  if (types.empty() || event.type == kEventsPruned || std::ranges::any_of(types, matches)) return event.type;
  return std::nullopt;
}

bool concerns(const ledger::Event& event, const std::string& resource) {
  return event.type == kEventsPruned || event.resource == resource ||
         event.resource.ends_with("/" + resource);
}

}  // namespace berth::service
