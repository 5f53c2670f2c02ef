#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/core/money.h"
#include "base/core/time.h"
#include "berth/finder.h"
#include "client/try.h"

namespace berth::buyer {

using client::Caveat;
using client::Failure;
using client::Outcome;
using client::Phase;
using client::Reservation;
using client::Usability;
using client::Viewpoint;

inline constexpr const char* kLinux = "Linux/UNIX";
inline constexpr int kLargestReservation = 1000;

// The tags by which Berth knows what it bought. Scripts and IAM policies rely on these names.
inline constexpr const char* kOrderTag = "berth:order";        // the order's name
inline constexpr const char* kPurchaseTag = "berth:purchase";  // one attempt's token
inline constexpr const char* kNeedTag = "berth:need";          // "16 for 7d"
inline constexpr const char* kPiecesTag = "berth:pieces";      // how many purchases fill the order
inline constexpr const char* kCostTag = "berth:cost";          // of this purchase, in dollars
inline constexpr const char* kPaidForTag = "berth:paid-for";   // the time that the cost is for: "7d"
inline constexpr const char* kKeepTag = "berth:keep";          // the name given to `berth keep`

// Empty if there is no such tag.
std::string tag_of(const Reservation& reservation, const std::string& key);

// Says that AWS bills a paid operating system beside a block's fee.
std::string system_charge(const std::string& platform);

// A limit on on-demand capacity.
struct Quota {
  int limit = 0;
  int used = 0;
  int per_instance = 1;
  std::string unit;  // "vCPUs" or "instances"

  // Why `count` more instances do not fit, or nothing if they do.
  std::optional<std::string> shortfall(int count) const;
};

// One account on AWS or on a Berth server: hides where the two keep their time, prices and quotas.
struct Market {
  client::Client client;
  bool on_berth = false;
  std::string account_id;

  static Outcome<Market> open(client::Client client);

  // "AWS account 123456789012"
  std::string account() const;

  // The seller's time, which on a sandbox is not ours.
  Outcome<Time> now() const;
  Outcome<Viewpoint> viewpoint() const;

  // For one Linux instance for an hour, by region. An unknown price is missing.
  Outcome<std::map<std::string, Money>> prices(const std::string& instance_type) const;

  // Nothing if there is no limit.
  Outcome<std::optional<Quota>> quota(const client::Region& region, const client::Hardware& hardware) const;

  // How many instances may be in blocks on one date, if there is a limit.
  Outcome<std::optional<int>> block_limit() const;

  // What is amiss with the account's quota for blocks of a type; empty if nothing is known to be.
  std::string block_quota_risk(const client::Region& region, const std::string& instance_type) const;

  // What each piece of an even split costs, largest first; empty unless all fit. Only a Berth server says.
  Outcome<std::vector<Money>> split_fees(const std::string& instance_type, const std::string& zone, int count,
                                         int pieces, Span span) const;

  // Where a type can be reserved at the region's price, sorted.
  Outcome<std::vector<std::string>> zones(const client::Region& region,
                                          const std::string& instance_type) const;
};

// Nothing if the region does not sell the type.
Outcome<std::optional<client::Hardware>> hardware_in(const client::Region& region,
                                                     const std::string& instance_type);

// Random, and fit for a tag or a ClientToken.
std::string new_token();

// After this long, a reservation that reads do not show was never made. Blocks get no such benefit of the
// doubt, since they cannot be given back.
inline constexpr Duration kReadsHaveSettled = kHour;

}  // namespace berth::buyer
