#include "cli/shared/ids.h"

#include <array>

#include "base/core/text.h"

namespace berth::cli {
namespace {

struct OtherId {
  std::string_view prefix;
  std::string_view thing;
  std::string_view advice;
};

constexpr auto kOtherIds = std::to_array<OtherId>({
    {"i-", "an instance", "`berth terminate` ends it, and on a Berth server `berth ls` shows its booking."},
    {"cb-", "an offering or a block's hardware",
     "`berth buy` takes an offering. `berth capacity --blocks` shows the cr- id of each block that you own."},
    {"cbe-", "an offer to extend a block", "`berth extend` takes the block's own id, and finds the offer."},
    {"mw-", "a maintenance window", "See `berth admin maintenance --help`."},
    {"wh-", "a webhook", "See `berth webhook --help`."},
});

}  // namespace

Result<> check_reservation_id(std::string_view id, Instead instead) {
  if (names_subscription(id) && !instead.for_subscription.empty())
    return fail("{} names a subscription. {}", quote(id), instead.for_subscription);
  if (names_pod_reservation(id) && !instead.for_pods.empty())
    return fail("{} names a pod reservation. {}", quote(id), instead.for_pods);
  for (const OtherId& other : kOtherIds) {
    if (id.starts_with(other.prefix))
      return fail("{} names {}, not a reservation. {}", quote(id), other.thing, other.advice);
  }
  return {};
}

}  // namespace berth::cli
