#pragma once

#include <string_view>

#include "base/core/result.h"

// What an id names, going by its prefix.
namespace berth::cli {

inline bool names_subscription(std::string_view id) {
  return id.starts_with("sub-");
}

inline bool names_pod_reservation(std::string_view id) {
  return id.starts_with("pr-");
}

// What a command tells someone who gives it one of the two forms that EC2 lacks. Empty if it takes them.
struct Instead {
  std::string_view for_subscription;
  std::string_view for_pods;
};

// Fails if the id is one that Berth or EC2 gives to something else than the command takes, and says what
// to do with it. Any other text is left for the server to judge.
Result<> check_reservation_id(std::string_view id, Instead instead = {});

}  // namespace berth::cli
