#pragma once

// What several subjects share.

#include "api/operation.h"

namespace berth::api {

using Names = std::vector<std::string>;
using Tags = std::map<std::string, std::string>;
using Months = int;  // 1, 12 or 36

using json::name_of;

BERTH_ENUM(Form, on_demand, reservations, blocks, pods, subscriptions)
BERTH_ENUM(State, scheduled, active, expired, cancelled)
BERTH_ENUM(InstanceState, pending, running, stopping, stopped, shutting_down, terminated)
BERTH_ENUM(Health, healthy, failed, restoring)
BERTH_ENUM(Scheduler, kubernetes, slurm)
BERTH_ENUM(Role, viewer, member, admin)
BERTH_ENUM(UserOrigin, added, key, single_sign_on)

// Of millicpus, or of MiB of memory.
inline constexpr std::int64_t kLargestResource = 1'000'000'000;

struct PodShape {
  std::string accelerator;  // The GPU model. In a claim, leave it out to accept any.
  int gpus = 0;
  std::int64_t millicpus = 0;
  std::int64_t memory_mib = 0;
  static constexpr std::array kRules{required("gpus"), between("millicpus", 0, kLargestResource),
                                     between("memory_mib", 0, kLargestResource)};
};
BERTH_REQUEST(PodShape, accelerator, gpus, millicpus, memory_mib)

struct Instalment {
  Time due;
  Money amount;
  bool charged = false;
};
BERTH_REPLY(Instalment, due, amount, charged)

// A bug in Berth keeps what has fallen due from happening. It is tried again by itself.
struct SetAside {
  Time since;
};
BERTH_REPLY(SetAside, since)

struct Reason {
  std::string reason;
};
BERTH_REQUEST(Reason, reason)

}  // namespace berth::api
