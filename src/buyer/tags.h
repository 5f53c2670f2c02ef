#pragma once

#include <string>

#include "berth/records.h"

// The tags by which Berth knows what it bought. Scripts and IAM policies rely on these names.
namespace berth::buyer {

inline constexpr const char* kOrderTag = "berth:order";        // the order's name
inline constexpr const char* kPurchaseTag = "berth:purchase";  // one attempt's token
inline constexpr const char* kNeedTag = "berth:need";          // "16 for 7d"
inline constexpr const char* kPiecesTag = "berth:pieces";      // how many purchases fill the order
inline constexpr const char* kCostTag = "berth:cost";          // of this reservation, in dollars
inline constexpr const char* kPaidForTag = "berth:paid-for";   // the time that the cost is for: "7d"
inline constexpr const char* kRacksTag = "berth:racks";        // bought together: "2 u-p6e-gb200x72"
inline constexpr const char* kKeepTag = "berth:keep";          // the name given to `berth keep`

// Empty if there is no such tag.
inline std::string tag_of(const client::Reservation& reservation, const std::string& key) {
  const auto found = reservation.tags.find(key);
  return found == reservation.tags.end() ? "" : found->second;
}

}  // namespace berth::buyer
