#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "buyer/targets/holdings.h"

namespace berth::buyer {

// So many instances in capacity reservations, spread evenly over zones.
struct Target {
  Holdings::Terms terms;
  int count = 0;
  std::vector<std::string> regions;     // never empty
  int zones = 1;                        // how many to spread over
  std::vector<std::string> zone_names;  // to choose from; empty for any
  Money max_hourly;
};

struct ZoneStatus {
  std::string region;
  std::string zone;
  int share = 0;
  int held = 0;
  int pending = 0;  // asked for, and not active
  int in_use = 0;
  std::optional<Money> price;  // of one instance for an hour
  std::vector<std::string> reservation_ids;
};

struct TargetStatus {
  std::vector<ZoneStatus> zones;   // those with a share or a holding, by name
  std::optional<Failure> failure;  // what ended the pass early, and may be gone by the next
  bool is_known = false;           // false if the holdings could not be read

  int held() const;
  int pending() const;
  bool meets(const Target& target) const;

  // What is left after losing the zone, or the region, that holds the most.
  int survives_zone_loss() const;
  int survives_region_loss() const;

  // With what is pending, which bills once it is active. Nothing if a price is unknown.
  std::optional<Money> hourly() const;
};

// Gathers and releases until the holdings are as near the target as they can be now. Touches only
// reservations that carry the keep's tag, and never releases a slot that is in use or committed, or for one
// that is not yet active. The caller holds the journal's lock for the keep.
class TargetReconciler {
 public:
  using Tell = std::function<void(const std::string&)>;

  TargetReconciler(const Account& account, Journal& journal, Target target, Tell tell);

  // An error is something that waiting will not cure.
  Result<TargetStatus> advance();

  // Reads the holdings again.
  Result<TargetStatus> look();

  // Releases what this reconciler has added, as far as it is idle.
  Result<TargetStatus> give_back();

 private:
  // A zone that sells the type, and its share of the target.
  struct Site {
    std::string region;
    std::string zone;
    int share = 0;
    bool chosen = false;
  };

  Result<TargetStatus> run(const std::function<Result<>()>& work);
  Result<bool> may_continue(const Outcome<>& outcome);
  Outcome<> survey();
  Result<> choose_sites();
  Site* best_spare_site();
  Result<> deal_affordable_shares();
  Outcome<bool> quota_allows(const std::string& region);
  Result<> gather();
  Result<> gather_in(const Site& site);
  Result<> release_surplus();
  Result<int> release_in(const std::string& zone, int most);
  std::optional<Money> price_in(const std::string& region) const;
  TargetStatus report() const;

  const Account& account_;
  const Target target_;
  const Tell tell_;
  Holdings held_;
  std::vector<Site> sites_;
  std::map<std::string, Money> prices_;  // by region
  std::map<std::string, int> added_;     // by zone
  std::optional<Failure> failure_;
};

}  // namespace berth::buyer
