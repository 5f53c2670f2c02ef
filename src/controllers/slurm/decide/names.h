#pragma once

// Which of Slurm's reservations are Berth's. Only a name of exactly one of these two shapes is:
//
//   berth-hpc-cr-0123456789abcdef0       a booking
//   berth-hpc-fence-1798798532-9f86d081  a fence, with the ledger's time at which it was decided

#include <optional>
#include <string>
#include <string_view>

#include "base/core/time.h"

namespace berth::slurm {

// No ledger has this booking. By its removal, `uninstall` learns that a controller runs.
inline constexpr const char* kProbeBooking = "cr-00000000000000000";

// `content` tells apart the fences that are decided in one second.
std::string fence_name(const std::string& cluster, Time made_at, std::string_view content);

// Each gives nothing if the reservation is not such a one of this cluster's.
std::optional<Time> fence_made_at(const std::string& cluster, std::string_view name);
std::optional<std::string> booking_id(const std::string& cluster, std::string_view name);

inline bool is_fence(const std::string& cluster, std::string_view name) {
  return fence_made_at(cluster, name).has_value();
}

inline bool is_ours(const std::string& cluster, std::string_view name) {
  return is_fence(cluster, name) || booking_id(cluster, name).has_value();
}

}  // namespace berth::slurm
