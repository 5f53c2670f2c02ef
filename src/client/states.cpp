#include "client/states.h"

#include <algorithm>
#include <array>

namespace berth::client {
namespace {

using NamedPhase = std::pair<std::string_view, Phase>;

// In the order of ReservationState.
constexpr auto kStates = std::to_array<NamedPhase>({{"pending", Phase::requested},
                                                    {"assessing", Phase::requested},
                                                    {"delayed", Phase::requested},
                                                    {"payment-pending", Phase::unpaid},
                                                    {"scheduled", Phase::scheduled},
                                                    {"active", Phase::active},
                                                    {"expired", Phase::ended},
                                                    {"cancelling", Phase::ended},
                                                    {"cancelled", Phase::ended},
                                                    {"failed", Phase::failed},
                                                    {"payment-failed", Phase::failed},
                                                    {"unsupported", Phase::failed},
                                                    {"unknown", Phase::unknown}});
static_assert(kStates.size() == static_cast<std::size_t>(ReservationState::unknown) + 1);

}  // namespace

ReservationState state_of(std::string_view state) {
  const auto index = std::ranges::find(kStates, state, &NamedPhase::first) - kStates.begin();
  return std::min(static_cast<ReservationState>(index), ReservationState::unknown);
}

std::string_view to_string(ReservationState state) {
  return kStates.at(static_cast<std::size_t>(state)).first;
}

Phase phase_of(std::string_view state) {
  return kStates.at(static_cast<std::size_t>(state_of(state))).second;
}

bool is_running(const Instance& instance) {
  return instance.state == "running";
}

Payment payment_of(const BlockExtension& extension) {
  if (extension.status == "payment-succeeded") return Payment::succeeded;
  return extension.status == "payment-failed" ? Payment::failed : Payment::pending;
}

}  // namespace berth::client
