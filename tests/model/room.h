#pragma once

// What plainly fits, which is what the ledger promises never to refuse: whatever has room on the floor plan
// as it stands. A fit that needs another's hold to move is a gift of the packer, which may miss it.

#include <optional>
#include <string>

#include "model/floor.h"

namespace berth::model {

struct Place {
  std::string zone;
  std::string instance_type;

  // The GPUs of the island's size that it is for, or 0.
  int size_on(const Island& island) const {
    for (const int gpus : island.sizes) {
      if (instance_type == island.instance_type + "-" + std::to_string(gpus) + "g") return gpus;
    }
    return 0;
  }
  bool has(const Island& island) const {
    return island.zone == zone && (island.instance_type == instance_type || size_on(island) > 0);
  }
};

Time months_after(Time start, int count);

Duration notice_and_turnaround(const Scene& scene);

// For how long something that is sold for this span takes its nodes.
Span hold_for(const Scene& scene, Span sold);

// In instances of the type, throughout the hold.
int room_in_zone(const Scene& scene, const Place& place, Form form, Span hold);
int room_on_one_island(const Scene& scene, const Place& place, Form form, Span hold);

bool is_free(const Node& node);

bool is_slurm(const Scene& scene, const std::string& cluster);

// Slurm can get only the nodes that it has listed. Until another cluster's controller has spoken, a node that
// is in no cluster is taken on trust.
bool can_reach(const Scene& scene, const Node& node, const std::string& cluster);
int count_within_reach(const Scene& scene, const Island& island, const std::string& cluster);

// Of those, how many the cluster's bookings and leases leave throughout the hold.
int room_in_cluster(const Scene& scene, const Island& island, const std::string& cluster, Span hold);

// Free nodes that stay unsold or lent for long enough to be taken back with notice.
int room_for_interruptible(const Scene& scene, const Floor& floor);

int free_slots(const Reservation& reservation);

// The running machines that an open reservation on these terms would take in, needing no room for them.
int absorbable(const Scene& scene, const Reservation& terms);

// So close to a dated start, room is not enough: whoever works there now must also have notice.
bool is_rushed(const Scene& scene, const Place& place, Time start);

// Interruptible work is given notice no sooner than the block is bought.
bool is_too_late_for_block(const Scene& scene, const Place& place, Time start);

// Of a capacity reservation. Slots in use must stay on their island, and idle ones may go to another.
bool has_room_to_change(const Scene& scene, const Reservation& reservation, int count, Time end);

// Of a block or a subscription, on the island that it has.
bool has_room_to_extend(const Scene& scene, const Reservation& reservation, Time end);

// How much more the account may have throughout the span.
int quota_left(const Scene& scene, const std::string& account, Quota quota, Span span);

// The same in things of so many GPUs, which the quota of GPUs limits too.
int allowed_more(const Scene& scene, const std::string& account, Quota quota, int gpus, Span span);

// The price rises from the floor to the ceiling in ten steps, with the share of the window that is sold.
Money block_fee(const Scene& scene, const Place& place, int count, Span span);

}  // namespace berth::model
