#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/model/changes.h"

namespace berth::service {

// Stands in for events that were deleted before they were read. No filter keeps it out.
inline constexpr std::string_view kEventsPruned = "Berth Events Pruned";

// EventBridge's envelope, as one line of JSON. `type` stands in for the event's own if it is given.
std::string format_envelope(const ledger::Event& event, std::string_view type = {});

// The name under which someone who asks for `types` gets the event, or nothing if they do not. Asking for
// none takes all, * and ? are wildcards, and asking by a name that AWS once used gives it under that name.
std::optional<std::string_view> subscribed_type(const ledger::Event& event,
                                                const std::vector<std::string>& types);

// The resource is named by its ARN or its id.
bool concerns(const ledger::Event& event, const std::string& resource);

// Gets durable events in order, with no silent gaps: first those stored, then each as it happens.
struct Follower {
  std::string key_id;   // the following ends as soon as this key may not see the events
  std::string account;  // empty means every account's
  ledger::Serial after = 0;

  // Called on the writer's thread, so it must not block; with no events every 15 seconds, for keep-alives.
  // Returning false ends the following. However it ends, this function is destroyed: let it own the stream.
  std::function<bool(std::span<const ledger::Event>)> deliver;
};

}  // namespace berth::service
