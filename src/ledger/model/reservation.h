#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/core/fleet.h"
#include "ledger/model/common.h"

namespace berth::ledger {

inline constexpr const char* kLinux = "Linux/UNIX";

enum class ReservationState : std::uint8_t { scheduled, active, expired, cancelled };

// A reservation's hold on one island, or for a size on one of its hosts.
struct Placement {
  std::string island;
  int count = 0;
  int used = 0;
  int short_by = 0;  // idle slots that the island cannot deliver now
  int at_risk = 0;   // slots that it could not deliver later, unless nodes come back
  HostNumber host = 0;

  Site site() const { return {island, host}; }
  bool is_at(const Site& it) const { return host == it.host && island == it.island; }
  int idle() const { return count - used; }
  bool operator==(const Placement&) const = default;
};

// One purchase of time: a block or its extension, a subscription's term or its renewal.
struct Period {
  Span span;
  Money rate;  // per node-hour
  Money fee;
  Time bought_at{};
  int months = 0;           // of a subscription
  std::string offering_id;  // of a block or extension

  bool operator==(const Period&) const = default;
};

// Slots of a capacity or pod reservation that were sold at one price.
struct Lot {
  int count = 0;
  int used = 0;     // by instances
  Money rate;       // per slot-hour
  Money idle_rate;  // for a slot that is idle; differs only for pods

  bool operator==(const Lot&) const = default;
};

struct Instalment {
  Span month;  // due at its start
  Money amount;
  bool charged = false;

  bool operator==(const Instalment&) const = default;
};

// Part of a reservation, handed to a cluster.
struct Association {
  ClusterName cluster;
  int count = 0;
  int delivered = 0;  // nodes that are in the cluster or joining it

  // Slurm reserves by name, and ahead, so that a booking starts even if the controller is away.
  std::vector<NodeName> named;    // the nodes that it is still to get, as planned at the last report
  Time ends_in_slurm = kForever;  // when Slurm will end its jobs, as last reported

  bool operator==(const Association&) const = default;
};

// When a capacity reservation's use is next judged, and the meter's readings when it last was.
struct Review {
  Span period{kForever, kForever};
  std::int64_t used_seconds = 0;
  std::int64_t idle_seconds = 0;

  bool operator==(const Review&) const = default;
};

// For the forms that are paid for by the hour, as they are used.
struct Hourly {
  std::vector<Lot> added;  // what it has grown by at other prices, oldest first
  int taken_back = 0;      // slots whose work was told to leave before the end

  bool operator==(const Hourly&) const = default;
};

// What the buyer of a capacity reservation chooses, besides its place, size and dates.
struct CapacityOptions {
  std::string platform = kLinux;
  std::string tenancy = "default";
  bool open = true;  // matches instances that do not name it
  bool ebs_optimized = false;
  bool ephemeral_storage = false;

  bool operator==(const CapacityOptions&) const = default;
};

struct CapacityTerms {
  CapacityOptions options;
  std::set<AccountId> shared_with;
  Hourly hourly;
  Review review;

  bool operator==(const CapacityTerms&) const = default;
};

// What a block's owner gets back for time that they give up. Fixed at the sale.
struct ChangeTerms {
  std::optional<Time> free_until;  // everything, up to then; it moves with the start until it has passed
  int refund_permille = 0;         // afterwards

  bool allow_changes() const { return free_until || refund_permille > 0; }
  bool operator==(const ChangeTerms&) const = default;
};

// What a change to a block can alter.
struct BlockShape {
  std::string instance_type;
  int count = 0;
  Span span;

  bool operator==(const BlockShape&) const = default;
};

struct BlockTerms {
  std::string platform = kLinux;
  std::set<AccountId> shared_with;
  std::vector<Period> periods;  // the block, and then its extensions; a change cuts them up
  std::string series_id;        // if it repeats
  ChangeTerms changes;
  std::optional<BlockShape> sold_as;  // once it has changed, so that its offering still sells only once
  Money given_back;  // the fees that changes have taken out of its periods, whether refunded or not

  bool operator==(const BlockTerms&) const = default;
};

struct SubscriptionTerms {
  bool tied_to_island = false;
  std::vector<Period> periods;  // the first term, and then its renewals
  std::vector<Instalment> instalments;

  bool operator==(const SubscriptionTerms&) const = default;
};

// Its capacity is in PodSlot records, which the three counts sum up.
struct PodTerms {
  ClusterName cluster;
  std::set<std::string> namespaces;
  PodShape shape;
  Money idle_rate;  // per slot-hour
  int used = 0;
  int short_by = 0;
  int at_risk = 0;
  Hourly hourly;

  bool operator==(const PodTerms&) const = default;
};

// What an account may take of a reservation that is shared with it, and what it pays the holder.
struct GuestTerms {
  std::optional<int> max_count;  // of slots at one time
  Money rate;                    // per slot-hour

  bool operator==(const GuestTerms&) const = default;
};

struct Lending {
  int count = 0;                       // the most idle slots that interruptible work may use
  std::optional<int> credit_permille;  // fixed at the sale or, if an older version sold it, when first lent

  bool operator==(const Lending&) const = default;
};

using Terms = std::variant<CapacityTerms, BlockTerms, SubscriptionTerms, PodTerms>;

// A promise of `count` slots for a span of time, in any of the four forms. A slot is a node, or room for a
// pod.
struct Reservation {
  ReservationId id;
  Serial serial = 0;
  AccountId account;
  Terms terms;
  ReservationState state = ReservationState::scheduled;

  int count = 0;
  Span span;
  Timetable timetable;
  bool warned = false;
  Time created_at{};
  Time finished_at = kForever;

  // Where its nodes are. Pods may be on any of a region's, so theirs has the region alone.
  std::string region;
  std::string zone;
  std::string instance_type;
  std::vector<Placement> placements;
  std::vector<Association> associations;

  Tags tags;
  Money rate;  // per slot-hour, now; not for the slots in Hourly::added
  Meter meter;
  SetAside set_aside;
  std::optional<Duration> no_show_after;  // from its start, while nothing has run in it
  std::string user;                       // who made it, or was handed it; empty if it is the account's alone
  bool personal = false;  // made by a member, so that their teammates' machines do not take its slots
  bool no_show_warned = false;
  std::map<AccountId, GuestTerms> guest_terms;  // for those guests who have any
  Lending lending;
  Activity activity;

  // It must have that form.
  const PodTerms& pods() const { return std::get<PodTerms>(terms); }
  PodTerms& pods() { return std::get<PodTerms>(terms); }

  // Whatever its form: one that lacks the thing gives what EC2 would show, or nothing.
  Form form() const;
  CapacityOptions options() const;
  bool open() const;
  const std::set<AccountId>& shared_with() const;
  const std::vector<Period>& periods() const;
  const std::vector<Instalment>& instalments() const;
  const Hourly& hourly() const;
  Hourly& edit_hourly();  // it must not be prepaid
  std::string_view series_id() const;
  BlockShape sold_as() const;  // it must be a block
  bool changeable() const;     // whether it is a block that is not final

  bool prepaid() const;
  bool known_to_ec2() const;
  bool spans_islands() const;  // otherwise it is on one, and moves whole
  bool tied_to_island() const;

  Time no_show_at() const { return no_show_after ? span.start + *no_show_after : kForever; }
  Time no_show_warning_at() const { return no_show_after ? span.start + *no_show_after / 2 : kForever; }
  GuestTerms terms_for(const AccountId& guest) const;

  // Over, though it was set aside before it could be ended.
  bool lapsed() const { return set_aside.marked() && set_aside.tried_at >= span.end; }
  bool finished() const { return state == ReservationState::expired || state == ReservationState::cancelled; }
  int used() const;
  int short_by() const;
  int at_risk() const;
  int associated() const;
  int owed_to_clusters() const;  // associated, but not delivered yet
  int available() const;         // how many could be launched now; 0 unless active
  bool operator==(const Reservation&) const = default;
};

}  // namespace berth::ledger
