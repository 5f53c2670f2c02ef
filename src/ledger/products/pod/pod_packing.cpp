#include "ledger/products/pod/pod_packing.h"

#include <algorithm>
#include <tuple>

#include "ledger/billing/pricing.h"
#include "ledger/compute/reclaim.h"
#include "ledger/engine/checks.h"
#include "ledger/nodes/handover.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {
namespace {

// Stands for an amount that nobody has stated. A host's calendar can still count it.
constexpr std::int64_t kPlenty = 2'000'000'000;

struct Candidate {
  PodSite site;
  Resources room;
  int effort = 0;  // 0 for a node that is ready; more if it must be joined, or work must leave it
};

class SiteSearch {
 public:
  SiteSearch(const Transaction& tx, const PodRequest& request)
      : tx_(tx), state_(tx.state()), request_(request) {
    note_demand(request.shape);
    for (const auto& [serial, host] : state_.cluster_state(request.cluster).instances) consider_host(*host);
    for (const IslandState& island : state_.islands()) {
      if (suits(island)) consider_new_hosts(island);
    }
  }

  std::vector<PodSite> ranked() const {
    std::vector<std::pair<std::tuple<int, std::int64_t, std::int64_t, bool, std::int64_t>, std::size_t>>
        order;
    for (const Candidate& candidate : candidates_) {
      Resources left = candidate.room;
      left.take(request_.shape, candidate.site.count);
      const std::int64_t newly_stranded = stranded(left) - stranded(candidate.room);
      order.push_back({{candidate.effort, std::max<std::int64_t>(newly_stranded, 0), left.gpus,
                        candidate.site.host == nullptr, left.millicpus},
                       order.size()});
    }
    std::sort(order.begin(), order.end());
    std::vector<PodSite> sites;
    for (const auto& [rank, index] : order) sites.push_back(candidates_[index].site);
    return sites;
  }

 private:
  void note_demand(const PodShape& shape) { demand_.take(shape, -1); }

  // GPUs for which the room lacks the CPU or memory that the cluster's pods ask for with one, on average.
  std::int64_t stranded(const Resources& room) const {
    const auto served_by = [&](std::int64_t left, std::int64_t asked) {
      const std::int64_t each = asked / demand_.gpus;
      return each > 0 ? left / each : room.gpus;
    };
    return room.gpus - std::min({room.gpus, served_by(room.millicpus, demand_.millicpus),
                                 served_by(room.memory_mib, demand_.memory_mib)});
  }

  bool suits(const IslandState& island) const {
    const bool on_demand = !request_.reserved && !request_.interruptible;
    return island.sells(Form::pods) && (!on_demand || sells_on_demand(state_, island)) &&
           (request_.region.empty() || request_.region == island.spec->region) &&
           has_model(*island.pool, request_.shape.accelerator);
  }

  bool offer(PodSite site, const Resources& room, int effort) {
    if (request_.nodes != nullptr && !request_.nodes->contains(site.node)) return false;
    site.count = std::min(request_.count, room.fits(request_.shape));
    if (site.count > 0) candidates_.push_back({std::move(site), room, effort});
    return room.fits(request_.shape) > 0;
  }

  // Where every node is sold for some of the time, there may still be room beside slots that begin later.
  std::vector<HostNumber> hosts_to_join(const IslandState& island) const {
    std::vector<HostNumber> found;
    if (request_.interruptible || state_.future_slots().empty()) return found;
    for (const auto& [number, host] : island.hosts) {
      const Resources left = host.left_of(pod_capacity(state_, island, ""), {tx_.now(), request_.held_until});
      if (host.cluster() == request_.cluster && left.fits(request_.shape) > 0 &&
          may_hold(tx_, {.island = &island, .joins = number}, request_.held_until)) {
        found.push_back(number);
      }
    }
    return found;
  }

  bool offer_to_join(PodSite site, const Resources& room, HostNumber later) {
    const Resources left = site.island->host(later).left_of(pod_capacity(state_, *site.island, site.node),
                                                            {tx_.now(), request_.held_until});
    site.joins = later;
    return offer(std::move(site), room.least(left), 4);
  }

  void consider_host(const Instance& host) {
    if (host.role() != Role::host || !host.live() || host.noticed() || host.gave_up()) return;
    const IslandState& island = state_.island(host.island);
    Resources free = pod_capacity(state_, island, sized_on(host));
    Resources after_evictions = free;
    for (const auto& [serial, slot] : state_.slots_on(host.id)) {
      note_demand(slot->shape);
      if (!request_.interruptible || !lends_room(state_, *slot)) free.take(slot->shape);
      if (!slot->interruptible) after_evictions.take(slot->shape);
    }
    if (!request_.interruptible) {
      const Resources unsold = unsold_on(state_, host, {tx_.now(), request_.held_until});
      free = free.least(unsold);
      after_evictions = after_evictions.least(unsold);
    }
    if (std::max(free.fits(request_.shape), after_evictions.fits(request_.shape)) == 0 || !suits(island))
      return;
    if (!request_.interruptible && !may_hold(tx_, island, &host, request_.held_until)) {
      const Resources& room = request_.reserved ? after_evictions : free;
      if (host.tenure != Tenure::interruptible || is_earmarked(state_, host.node)) return;
      for (const HostNumber later : hosts_to_join(island))
        offer_to_join({&island, &host, host.node}, room, later);
      return;
    }
    if (!offer({&island, &host, host.node}, free, 0) && request_.reserved) {
      offer({&island, &host, host.node}, after_evictions, 2);
    }
  }

  void consider_new_hosts(const IslandState& island) {
    int wanted = request_.interruptible ? interruptible_room(state_, island)
                                        : tx_.room(island, {tx_.now(), request_.held_until});
    std::vector<HostNumber> later =
        wanted < request_.count ? hosts_to_join(island) : std::vector<HostNumber>();
    wanted = std::clamp(wanted, 0, request_.count);
    later.resize(std::min<std::size_t>(later.size(), request_.count - wanted));
    wanted += static_cast<int>(later.size());
    // A decision may take back what it let go even on an island that is short, but no node would come.
    const int beyond_delivery = wanted - (island.deliverable() - island.calendar.load_at(tx_.now()));
    const auto consider = [&](const NodeName& node, bool must_wait, int effort) {
      const Resources room = pod_capacity(state_, island, node);
      const PodSite site{.island = &island, .node = node, .must_wait = must_wait};
      if (wanted > std::ssize(later)) {
        if (offer(site, room, effort)) --wanted;
      } else if (offer_to_join(site, room, later.back())) {
        later.pop_back();
        --wanted;
      }
    };
    for (const Reach reach : {Reach::members, Reach::joinable}) {
      for (const auto& [cluster, positions] : island.free_nodes) {
        if ((cluster == request_.cluster) != (reach == Reach::members)) continue;
        for (auto position = positions.begin(); position != positions.end() && wanted > 0; ++position) {
          const NodeName& node = island.spec->nodes[*position];
          if (!is_within_reach(state_, node, request_.cluster, reach)) break;
          consider(node, false, reach == Reach::members ? 0 : 1);
        }
      }
      if (!request_.reserved) return;
    }
    wanted -= std::max(0, beyond_delivery);
    later.resize(std::max<std::ptrdiff_t>(0, std::ssize(later) - std::max(0, beyond_delivery)));
    if (wanted <= 0) return;
    for (const Instance* work : yielding_work(state_, island, request_.cluster, Reach::joinable)) {
      // The cluster's own hosts were offered as they are.
      const bool offered = work->cluster() == request_.cluster && work->live() && !work->noticed();
      if (wanted > 0 && !offered) consider(work->node, true, 3);
    }
  }

  const Transaction& tx_;
  const State& state_;
  const PodRequest& request_;
  Resources demand_;
  std::vector<Candidate> candidates_;
};

}  // namespace

Resources pod_capacity(const State& state, const IslandState& island, const NodeName& node) {
  const auto first_known = [](std::int64_t reported, std::int64_t nominal) {
    if (reported > 0) return reported;
    return nominal > 0 ? nominal : kPlenty;
  };
  const InstanceType& type = *island.pool->type;
  const auto* record = state.find<Node>(node);
  return {type.accelerator.count,
          first_known(record != nullptr ? record->pod_millicpus : 0, std::int64_t{type.vcpus} * 1000),
          first_known(record != nullptr ? record->pod_memory_mib : 0, type.memory_mib)};
}

bool carries_slots(const State& state, const Instance& host, const NodeName& node) {
  Resources room = pod_capacity(state, state.island(host.island), node);
  for (const auto& [serial, slot] : state.slots_on(host.id)) {
    if (slot->interruptible) continue;
    if (room.fits(slot->shape) == 0) return false;
    room.take(slot->shape);
  }
  return true;
}

Resources unsold_on(const State& state, const Instance& host, Span span) {
  const IslandState& island = state.island(host.island);
  return island.host(host.host_number).left_of(pod_capacity(state, island, sized_on(host)), span);
}

bool lends_room(const State& state, const PodSlot& slot) {
  const auto* reservation = state.find<Reservation>(slot.reservation_id);
  return reservation != nullptr && reservation->span.start > state.now() + reclaim_lead(state.policy());
}

std::vector<PodSite> rank_pod_sites(const Transaction& tx, const PodRequest& request) {
  return SiteSearch(tx, request).ranked();
}

bool may_hold(const Transaction& tx, const IslandState& island, const Instance* host, Time held_until) {
  if (host == nullptr) return tx.room(island, {tx.now(), held_until}) > 0;
  // Until it has a number, what holds its node is its own hold and not its slots.
  const Time from = host->host_number == 0 ? std::max(tx.now(), host->hold.end) : tx.now();
  const std::vector<Span> added = island.host(host->host_number).gaps({from, held_until});
  if (held_until > host->hold.end && is_earmarked(tx.state(), host->node)) return false;
  return std::ranges::all_of(added, [&](Span gap) { return tx.room(island, gap) > 0; });
}

bool may_hold(const Transaction& tx, const PodSite& site, Time held_until) {
  if (site.joins == 0) return may_hold(tx, *site.island, site.host, held_until);
  const HostState& later = site.island->host(site.joins);
  return later.instance == nullptr && (site.host == nullptr || site.host->host_number == 0) &&
         std::ranges::all_of(later.gaps({tx.now(), held_until}),
                             [&](Span gap) { return tx.room(*site.island, gap) > 0; });
}

}  // namespace berth::ledger
