#pragma once

#include <cstddef>
#include <string_view>

#include "fleet/bounds.h"
#include "service/identity/roster.h"

// The routes whose bodies grow with a fleet or a list of users. Their limits follow from that one's, so that
// the two agree.
namespace berth::server::rest {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;

// JSON doubles each line break and quotation mark.
inline constexpr std::size_t kLargestFleetBody = 2 * fleet::kMostFleetFileBytes + kMebibyte;

// For each node, the longest name and two numbers under their keys.
inline constexpr std::size_t kLargestNodeListBody = fleet::kMostNodes * 384;

// Slurm's have three times each, and its bookings come too.
inline constexpr std::size_t kLargestQueueBody = fleet::kMostNodes * 512;

// A node is an object with three or four members.
inline constexpr std::size_t kMostPartsOfBody = fleet::kMostNodes * 8;

// 0 for an operation that has the ordinary limit.
constexpr std::size_t larger_body_for(std::string_view operation) {
  if (operation == "importUsers") return 2 * service::kMostRosterBytes;
  if (operation == "applyFleet") return kLargestFleetBody;
  if (operation == "reportQueue") return kLargestQueueBody;
  return operation == "reportClusterNodes" || operation == "claimSlot" ? kLargestNodeListBody : 0;
}

}  // namespace berth::server::rest
