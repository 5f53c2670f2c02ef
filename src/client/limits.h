#pragma once

// Defaults and limits of EC2's protocol, which a Berth server shares.
namespace berth::client {

inline constexpr const char* kLinux = "Linux/UNIX";  // the platform that prices are for
inline constexpr int kLargestReservation = 1000;     // instances
inline constexpr int kLargestBlock = 64;             // a Berth server's operator may choose another
inline constexpr int kLongestBlockDays = 182;

}  // namespace berth::client
