#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "buyer/planner/planner.h"
#include "client/ultraserver.h"

// Each strategy adds its plans for one type in one region.
namespace berth::buyer {

// What is known of one type in one region.
struct PlanContext {
  const Account& account;
  Need need;  // its count is of this type
  RegionRef region;
  client::Hardware hardware;
  Viewpoint viewpoint;
  std::vector<Reservation> owned;  // of this type and platform, in this region
  const Claims& claims;
  std::optional<Money> hourly;
  std::map<std::string, providers::SoldTerms> sold;  // by id: of blocks, and of what others share

  std::function<std::string(const Plan&)> block_limit_obstacle;

  int gpus_each() const { return Shape{hardware}.gpus_each(); }
  providers::Provider& provider() const { return *account.provider; }
  const providers::Capabilities& capabilities() const { return account.capabilities(); }
  Time now() const { return viewpoint.now; }
  Usability usability(const Reservation& reservation) const {
    Viewpoint as_sold = viewpoint;
    if (sold.contains(reservation.id)) as_sold.terminate_before = sold.at(reservation.id).terminate_before;
    return client::usability_of(reservation, as_sold, need.allow_local_zones);
  }

  // Whether it is worth asking for the type in one of Hardware's usage classes.
  bool may_be_sold_as(std::string_view usage_class) const {
    return capabilities().operator_sets_catalog ||
           std::ranges::count(hardware.usage_classes, usage_class) > 0;
  }

  // How long before its end a block of this type has its instances terminated.
  Duration drain() const {
    return client::drain_of(client::is_ultraserver_type(hardware.instance_type), viewpoint);
  }
};

void add_owned(const PlanContext& context, std::vector<Plan>& plans);
Outcome<> add_extensions(const PlanContext& context, std::vector<Plan>& plans);
Outcome<> add_reservations(const PlanContext& context, std::vector<Plan>& plans);

// What has been found in one region. One kind of plan failing does not stop the others.
struct RegionPlans {
  std::vector<PlanContext> types;
  std::vector<Plan> plans;
  std::vector<client::Coverage> coverage;
  std::vector<std::string> notes;
  std::optional<Failure> failure;  // the first that may hide a plan, if there is one

  void note(const Outcome<>& outcome) {
    if (!outcome && (!failure || failure->kind == Failure::Kind::unsupported)) failure = outcome.error();
  }
};

// The types share the region's searches, so single blocks are sought for all at once.
void add_whole_blocks(RegionPlans& region, const client::SearchEffort& effort);

// Unless they are `last_resort`, splits get only the searches that are spare, and their dates are no gap.
void add_split_blocks(RegionPlans& region, const client::SearchEffort& effort, bool last_resort);

void weigh_block_quotas(RegionPlans& region);

// Why no amount of waiting will put the need on sale here. Empty if it may.
std::string why_never_sold(const PlanContext& context);

}  // namespace berth::buyer
