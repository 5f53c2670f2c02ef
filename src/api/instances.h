#pragma once

// Instances, which are only read here. They are launched and ended through the EC2 protocol.

#include "api/common.h"

namespace berth::api {

BERTH_ENUM(Market, on_demand, spot, capacity_block)

struct Instance {
  std::string id;
  std::string account_id;
  std::string instance_type;
  std::string region;
  std::string zone;
  InstanceState state{};
  Market market{};
  std::optional<std::string> reason;
  std::optional<std::string> island;
  std::optional<std::string> node;
  std::optional<std::string> reservation_id;
  bool interruptible = false;
  Time launched_at;
  std::optional<Time> warn_at;
  // By its timetable, which an extension can move, or by notice. Null once it is clear that it runs on.
  std::optional<Time> terminate_at;
  bool noticed = false;  // It has been given notice, so terminate_at is near.
  Tags tags;
  std::string account_name;
  // The one that its launch named, even after it has left it.
  std::optional<std::string> target_reservation_id;
  Money rate;  // Per hour while it runs; 0 in a prepaid slot.
  std::optional<SetAside> set_aside;
  // In words, what keeps it pending, stopping or shutting down.
  std::optional<std::string> waiting_for;
  static constexpr std::string_view kListKey = "instances";
  static constexpr std::array kAddedLater{"account_name", "target_reservation_id", "rate", "set_aside",
                                          "waiting_for"};
};
BERTH_REPLY(Instance, id, account_id, instance_type, region, zone, state, market, reason, island, node,
            reservation_id, interruptible, launched_at, warn_at, terminate_at, noticed, tags, account_name,
            target_reservation_id, rate, set_aside, waiting_for)

struct InstanceQuery {
  std::string reservation_id;
  Omittable<std::string> account;
  bool all_accounts = false;
  int limit = kDefaultPageSize;
  std::string after;
  static constexpr std::array kRules{kPageSizeRule};
};
BERTH_REQUEST(InstanceQuery, reservation_id, account, all_accounts, limit, after)

inline constexpr Operation<InstanceQuery, Page<Instance>> kListInstances{"GET", "/v1/instances",
                                                                         "listInstances"};
inline constexpr Operation<Empty, Instance> kGetInstance{"GET", "/v1/instances/{id}", "getInstance"};

}  // namespace berth::api
