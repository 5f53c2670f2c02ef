#pragma once

#include <functional>
#include <string>

#include "buyer/shell/workplace.h"
#include "providers/clock.h"

namespace berth::buyer {

struct BringUpOptions {
  std::string image_id;  // for a launch; empty takes the fleet's
  std::chrono::milliseconds max_wait{};
  std::function<void(const std::string& line)> say;  // what is being done or waited for, once each
  std::string max_sublet_rate;                       // as in client::Launch
};

// Launches or starts the workplace's machine as need be, and waits until it runs. Runs that overlap launch
// one machine between them. If it ends instead, the failure gives the reason.
client::Outcome<api::Instance> bring_up(const client::Client& client, providers::Clock& clock,
                                        const Belongings& held, const Workplace& place,
                                        const BringUpOptions& options);

}  // namespace berth::buyer
