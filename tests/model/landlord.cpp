#include "model/landlord.h"

#include <algorithm>
#include <set>

#include "model/finding.h"
#include "model/room.h"

namespace berth::model {
namespace {

struct Naming {
  const Reservation* booking = nullptr;
  Span span;
};

const Instance* live_lease(const Scene& scene, const std::string& node) {
  const Instance* holder = scene.occupant(node);
  return holder != nullptr && holder->is_lease() && holder->live() ? holder : nullptr;
}

// The bookings that each node is named for.
std::map<std::string, std::vector<Naming>> namings(const Scene& scene) {
  std::map<std::string, std::vector<Naming>> found;
  for (const auto& [id, it] : scene.stored.all<Reservation>()) {
    if (it.finished()) continue;
    for (const Association& association : it.associations) {
      for (const NodeName& node : association.named)
        found[node].push_back({&it, {std::max(scene.now, it.span.start), it.timetable.held_until}});
    }
  }
  return found;
}

// Whether nothing but the calendar could keep it from the cluster.
bool is_at_hand(const Scene& scene, const std::string& name, const Cluster& cluster) {
  const Node node = scene.node(name);
  const Instance* lease = live_lease(scene, name);
  return node.health == Health::healthy && node.earmark.empty() && can_reach(scene, node, cluster.id) &&
         (lease != nullptr ? !lease->noticed() : !node.occupied() && node.orders.empty());
}

std::string node_drained_by(const Scene& before, const Command* command) {
  const auto* done = command != nullptr ? std::get_if<ReportOrder>(command) : nullptr;
  if (done == nullptr || done->verdict != ReportOrder::Verdict::done) return {};
  const std::vector<NodeOrder> orders = before.node(done->node).orders;
  const bool drains = !orders.empty() && orders.front().id == done->order &&
                      orders.front().action == OrderAction::drain && is_slurm(before, orders.front().cluster);
  return drains ? done->node : NodeName();
}

// A node whose lease ends where its booking starts was held for that booking, and Slurm has reserved it.
void require_delivered(const Scene& before, const State& after) {
  for (const auto& [node, bookings] : namings(before)) {
    const Instance* lease = live_lease(before, node);
    const auto starts_now = [&](const Naming& it) { return it.booking->span.start == after.now(); };
    if (lease == nullptr || lease->state != InstanceState::running || lease->hold.end != after.now() ||
        lease->lease().clear_at > after.now() || !before.node(node).earmark.empty() ||
        before.node(node).cluster != lease->cluster() || std::ranges::count_if(bookings, starts_now) != 1)
      continue;
    const Reservation& booking = after.get(std::ranges::find_if(bookings, starts_now)->booking->id);
    const auto* holder = after.find<Instance>(after.node(node).instance());
    require(before.now == after.now() || booking.short_by() > 0 || booking.finished() ||
                after.now() >= booking.timetable.terminate_at ||
                (holder != nullptr && holder->reservation_id == booking.id),
            "{} did not get {}, which was held for it", booking.id, node);
  }
}

void require_names_apart(const Scene& scene, const Cluster& cluster) {
  for (auto& [node, bookings] : namings(scene)) {
    require(cluster.roster.contains(node), "{} is named, and Slurm does not have it", node);
    const Instance* holder = scene.occupant(node);
    Time free_at = holder != nullptr && holder->tenure == Tenure::slot && holder->live() &&
                           holder->cluster() == cluster.id
                       ? holder->timetable.terminate_at
                       : scene.now;
    std::ranges::sort(bookings, {}, [](const Naming& it) { return it.span.start; });
    for (const auto& [booking, span] : bookings) {
      require(span.start >= free_at, "{} is named for {} while it is another's", node, booking->id);
      require(
          std::ranges::count(booking->placements, scene.floor_of(node)->island->name, &Placement::island) > 0,
          "{} is named for {}, which is on another island", node, booking->id);
      free_at = span.end;
    }
  }
}

// A node that the report itself has freed is named at the next.
void require_all_named(const Scene& scene, const Cluster& cluster,
                       const std::map<std::string, Time>& were_at_hand) {
  const auto named = namings(scene);
  const auto is_unwanted = [&](const std::string& node) {
    return !named.contains(node) && were_at_hand.contains(node) && is_at_hand(scene, node, cluster);
  };
  for (const auto& [id, it] : scene.stored.all<Reservation>()) {
    const auto share = std::ranges::find(it.associations, cluster.id, &Association::cluster);
    // The wait list is served after the names are chosen.
    if (it.state != ReservationState::scheduled || share == it.associations.end() ||
        it.created_at == scene.now)
      continue;
    require(std::ssize(share->named) <= share->count, "{} has too many nodes named", id);
    const bool has_time = scene.now < it.timetable.terminate_at;
    require(std::ssize(share->named) == share->count || !has_time || it.placements.size() > 1 ||
                std::ranges::none_of(scene.floors.at(it.placements.at(0).island).island->nodes, is_unwanted),
            "{} lacks a name, though a node is free", id);
  }
}

// The island as it will be once every lease's jobs have come down to its fence.
Floor with_leases_closing(const Scene& scene, Floor floor) {
  for (const std::string& node : floor.island->nodes) {
    const Instance* lease = live_lease(scene, node);
    if (lease == nullptr || !scene.node(node).earmark.empty()) continue;
    const Time open_until = lease->lease().open_until;
    const auto bar = std::ranges::find(floor.admitted, Span{scene.now, lease->hold.end});
    if (open_until <= scene.now) {
      floor.admitted.erase(bar);
    } else {
      bar->end = std::min(bar->end, open_until + scene.fleet.policy.turnaround);
    }
  }
  return floor;
}

// An island is upset if its room changed after the leases had their turn, which the next report makes up for.
void require_right_length(const Scene& scene, const ReportQueue::Member& member, Time was_open_until,
                          Time named_from, bool upset) {
  const Duration turnaround = scene.fleet.policy.turnaround;
  const Floor& floor = *scene.floor_of(member.name);
  const Instance* lease = live_lease(scene, member.name);
  const Time open_until = lease != nullptr ? std::max(scene.now, lease->lease().open_until) : scene.now;
  if (open_until > scene.now) {
    require(open_until <= member.lease_until, "{} is leased for longer than was asked", member.name);
    require(open_until + turnaround <= std::min(lease->hold.end, named_from),
            "the jobs on {} could keep its next holder waiting", member.name);
    require(upset || with_leases_closing(scene, floor).unsold({scene.now, open_until + turnaround}) >= 0,
            "the lease on {} is open, though its island lacks a node", member.name);
  }
  const auto is_interruptible = [&](const auto& entry) {
    return entry.second.island == floor.island->name && entry.second.tenure == Tenure::interruptible;
  };
  const bool gives_way =
      was_open_until == Time{} && std::ranges::any_of(scene.stored.all<Instance>(), is_interruptible);
  if (open_until >= std::min(member.lease_until, named_from - turnaround) || upset || gives_way) return;
  const Time held_until = lease != nullptr ? lease->hold.end : scene.now;
  const Time more = open_until + turnaround + kSecond;
  require((held_until > scene.now && floor.unsold({scene.now, std::min(held_until, more)}) < 0) ||
              (held_until < more && floor.unsold({held_until, more}) < 1),
          "the lease on {} stops at {}, with room to spare", member.name, format_time(open_until));
}

}  // namespace

void Landlord::note_changes(const Scene& before, const State& after, const Command* command) {
  const std::string drained = node_drained_by(before, command);
  jobs_until_.erase(drained);
  if (const auto* report = command != nullptr ? std::get_if<ReportQueue>(command) : nullptr)
    note_report(before, after, *report);
  require_drained(before, after, drained);
  require_delivered(before, after);
}

// The controller may have moved a fence to where the ledger last said, since it made the report.
void Landlord::note_report(const Scene& before, const State& after, const ReportQueue& report) {
  const Cluster& cluster = after.get(report.cluster);
  std::erase_if(jobs_until_, [&](const auto& entry) { return !cluster.roster.contains(entry.first); });
  open_until_.clear();
  for (const ReportQueue::Member& member : report.nodes) {
    if (!cluster.roster.contains(member.name)) continue;
    const Node node = before.node(member.name);
    const Instance* lease = live_lease(before, member.name);
    const Time busy_until = member.busy_until.value_or(Time{});
    if (lease != nullptr) {
      jobs_until_[node.id] = std::max({busy_until, member.fenced_from, lease->lease().open_until});
    } else if (node.health != Health::healthy || node.occupied() || !node.orders.empty()) {
      continue;
    } else {
      jobs_until_[node.id] = busy_until;
    }
    open_until_[node.id] = lease != nullptr ? lease->lease().open_until : Time{};
  }
  lost_nodes_ = std::ranges::any_of(before.stored.find<Cluster>(cluster.id)->roster,
                                    [&](const auto& entry) { return !cluster.roster.contains(entry.first); });
  overdue_.clear();
  for (const auto& [id, it] : before.stored.all<Instance>())
    overdue_[it.island] += it.tenure == Tenure::overdue && !it.is_slice() && !it.node.empty() ? 1 : 0;
  ends_.clear();
  for (const ReportQueue::Booking& booking : report.bookings) ends_.emplace(booking.id, booking.ends_at);
}

// A booking's node is released only when the controller has emptied it, or Slurm has by itself.
void Landlord::require_drained(const Scene& before, const State& after, const std::string& drained) const {
  for (const auto& [id, it] : before.stored.all<Instance>()) {
    if (it.state != InstanceState::running || it.is_lease() || !is_slurm(before, it.cluster()) ||
        before.node(it.node).cluster != it.cluster())
      continue;
    const Node node = after.node(it.node);
    if (after.get(it.id).live() || node.health != Health::healthy || node.id == drained ||
        !after.get(it.cluster()).roster.contains(node.id))
      continue;
    const auto end = ends_.find(it.reservation_id);
    const bool has_ended = end != ends_.end() && end->second <= after.now();
    require(has_ended || std::ranges::count(node.orders, OrderAction::drain, &NodeOrder::action) > 0,
            "{} was released with its booking's jobs on it", node.id);
    require(has_ended || !after.get(it.id).cluster_node().ends_by_itself,
            "Slurm was never said to end the jobs on {}", node.id);
  }
}

void Landlord::require_kept(const Scene& scene, const Command* command, bool holds_moved) {
  for (const auto& [id, it] : scene.stored.all<Instance>()) {
    if (it.is_lease() && it.state == InstanceState::running)
      jobs_until_[it.node] = std::max(jobs_until_[it.node], it.lease().open_until);
  }
  // No job starts on a node that has not joined.
  std::erase_if(jobs_until_,
                [&](const auto& entry) { return !is_slurm(scene, scene.node(entry.first).cluster); });
  for (const auto& [node, until] : jobs_until_) {
    if (until <= scene.now || scene.floor_of(node) == nullptr || scene.node(node).health != Health::healthy)
      continue;
    const Instance* holder = scene.occupant(node);
    require(holder != nullptr && holder->is_lease(),
            "{} was taken from the queue, whose jobs may run until {}", node, format_time(until));
  }
  const auto* report = command != nullptr ? std::get_if<ReportQueue>(command) : nullptr;
  if (report == nullptr) return;
  const Cluster& cluster = *scene.stored.find<Cluster>(report->cluster);
  require_names_apart(scene, cluster);
  require_all_named(scene, cluster, open_until_);
  auto named = namings(scene);
  for (const ReportQueue::Member& member : report->nodes) {
    if (!open_until_.contains(member.name) || !is_at_hand(scene, member.name, cluster)) continue;
    Time named_from = kForever;
    for (const Naming& it : named[member.name]) named_from = std::min(named_from, it.span.start);
    const Floor& floor = *scene.floor_of(member.name);
    const bool upset = holds_moved || lost_nodes_ || floor.overdue != overdue_[floor.island->name];
    require_right_length(scene, member, open_until_.at(member.name), named_from, upset);
  }
}

}  // namespace berth::model
