#include "ledger/engine/settle.h"

#include "base/core/invariant.h"
#include "ledger/budgets/review.h"
#include "ledger/compute/hosts.h"
#include "ledger/compute/reclaim.h"
#include "ledger/compute/tenure.h"
#include "ledger/idle/lending.h"
#include "ledger/nodes/cluster_nodes.h"
#include "ledger/nodes/handover.h"
#include "ledger/nodes/maintenance.h"
#include "ledger/placement/shortfall.h"
#include "ledger/products/pod/future_slots.h"
#include "ledger/products/pod/pod_hosts.h"
#include "ledger/products/pod/pod_slots.h"

namespace berth::ledger {
namespace {

constexpr int kMaxRounds = 1000;  // far above the handful that any decision needs

void mark_and_deliver(Transaction& tx, const Pool& pool, const Transaction::Dirty& dirty) {
  for (const IslandState* island : snapshot(pool.troubled)) {
    // Slices move off a lacking host only once it is known which hosts lack.
    const bool may_rescue = !island->hosts.empty() && !dirty.strained.empty();
    if (may_rescue || dirty.strained.contains(island->position)) mark_shortfall(tx, *island);
  }
  deliver_to_clusters(tx, pool);
}

void settle_round(Transaction& tx, const Transaction::Dirty& dirty) {
  std::map<int, const Pool*> pools;
  for (const auto& [position, island] : dirty.islands) {
    advance_handovers(tx, *island);
    tend_maintenance(tx, *island);
    pools.emplace(island->pool->islands.front()->position, island->pool);
  }
  for (const auto& [position, number] : dirty.hosts) tend_host(tx, tx.state().islands()[position], number);
  count_pod_slots(tx, dirty);
  for (const auto& [account, zone, type] : dirty.users) {
    if (const Pool* pool = tx.state().find_pool(zone, type)) absorb(tx, account, *pool);
  }
  // Pods that have lost their node may take back its place, so nobody else can be given that place first.
  rehome_slots(tx);
  // Room on any island can relieve another of its pool.
  for (const auto& [position, pool] : pools) {
    for (const IslandState* island : snapshot(pool->troubled)) relieve(tx, *island);
  }
  rescue_future_slots(tx);
  for (const auto& [position, pool] : pools) mark_and_deliver(tx, *pool, dirty);
  for (const auto& [position, island] : dirty.islands) {
    make_way_for_clusters(tx, *island);
    reclaim(tx, *island);
  }
  // A pod that comes or goes touches its host, but not its island.
  std::map<int, const IslandState*> islands = dirty.islands;
  for (const auto& [position, number] : dirty.hosts)
    islands.try_emplace(position, &tx.state().islands()[position]);
  for (const auto& [position, island] : islands) assign_lenders(tx, *island);
  for (const Spender& spender : dirty.spenders) review_budgets(tx, spender);
}

}  // namespace

void settle(Transaction& tx) {
  for (int round = 0; round < kMaxRounds; ++round) {
    const Transaction::Dirty dirty = tx.take_dirty();
    if (dirty.empty()) return;
    settle_round(tx, dirty);
  }
  broken_invariant("a decision's consequences never end");
}

}  // namespace berth::ledger
