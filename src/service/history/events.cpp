#include "service/history/events.h"

#include <fnmatch.h>
#include <algorithm>

#include "base/json/tree.h"

namespace berth::service {
namespace {

constexpr std::string_view kWarning = "Capacity Block Expiration Warning";
constexpr std::string_view kOldWarning = "EC2 Capacity Block Expire Warning";

}  // namespace

std::string format_envelope(const ledger::Event& event, std::string_view type) {
  Json detail = Json::object();
  for (const auto& [key, value] : event.detail) {
    detail.set(key, std::visit([](const auto& held) { return Json(held); }, value));
  }
  Json::Array resources;
  if (!event.resource.empty()) resources.emplace_back(event.resource);
  return Json::object({{"version", "0"},
                       {"id", event.id},
                       {"detail-type", type.empty() ? std::string_view(event.type) : type},
                       {"source", event.source},
                       {"account", event.account},
                       {"time", format_time(event.time)},
                       {"region", event.region},
                       {"resources", std::move(resources)},
                       {"detail", std::move(detail)}})
      .compact();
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
