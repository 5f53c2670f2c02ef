#pragma once

// Instances, which are only read here. They are launched and ended through the EC2 protocol.

#include "api/activity.h"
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
  // An IP address or a host's name, from the node's driver or else the fleet file. Null while it has no node.
  std::optional<std::string> address;
  std::optional<int> port;           // Of its SSH server, if the driver has named one.
  std::optional<std::string> login;  // The user to log in as, once the driver has named one.
  std::optional<std::string> note;   // From the driver to its user, such as when its data will go.
  // Which of its node's GPUs it has, counted from 0. Empty if it has the whole node, or none yet.
  std::vector<int> gpus;
  std::optional<std::string> user;  // Whose it is. Null if it is the account's alone.
  Money sublet_rate;  // Per hour on top of `rate`, to the holder of the shared reservation that it is in.
  // Measured as idle for this long, it is stopped, unless its account is exempt. Null unless it is on-demand.
  std::optional<std::int64_t> reclaim_idle_after_seconds;
  // Null until it has been measured, and in a slot, where it is measured as part of its reservation.
  std::optional<Activity> activity;
  static constexpr std::string_view kListKey = "instances";
  static constexpr std::array kAddedLater{"account_name",
                                          "target_reservation_id",
                                          "rate",
                                          "set_aside",
                                          "waiting_for",
                                          "address",
                                          "port",
                                          "login",
                                          "note",
                                          "gpus",
                                          "user",
                                          "sublet_rate",
                                          "reclaim_idle_after_seconds",
                                          "activity"};
};
BERTH_REPLY(Instance, id, account_id, instance_type, region, zone, state, market, reason, island, node,
            reservation_id, interruptible, launched_at, warn_at, terminate_at, noticed, tags, account_name,
            target_reservation_id, rate, set_aside, waiting_for, address, port, login, note, gpus, user,
            sublet_rate, reclaim_idle_after_seconds, activity)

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
