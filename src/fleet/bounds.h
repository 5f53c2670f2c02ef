#pragma once

#include <cstddef>
#include <cstdint>

#include "base/core/money.h"

// What a fleet file or an inventory may hold. docs/fleet.md lists these for users.
namespace berth::fleet {

inline constexpr std::size_t kMostFleetFileBytes = std::size_t{8} << 20;
inline constexpr std::size_t kMostInventoryBytes = std::size_t{256} << 20;

// Keys and values. An inventory of real nodes reaches its size in bytes first.
inline constexpr std::size_t kMostInventoryParts = 12'000'000;

inline constexpr std::size_t kMostNodes = 262'144;
inline constexpr std::size_t kMostIslands = 16'384;

inline constexpr int kMostAccelerators = 1024;
inline constexpr int kMostVcpus = 4096;
inline constexpr std::int64_t kMostMemoryGib = 65'536;

// Together these keep the fee for the dearest, largest and longest block within 64 bits.
inline constexpr Money kHighestPrice{std::int64_t{10'000} * 1'000'000};
inline constexpr int kHighestMultiple = 10;
inline constexpr int kLargestBlock = 16'384;

}  // namespace berth::fleet
