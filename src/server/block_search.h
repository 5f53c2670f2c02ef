#pragma once

#include <vector>

#include "ledger/queries.h"
#include "server/reads/reader.h"

namespace berth::server {

using PoolKey = std::pair<std::string, std::string>;  // zone and type

// Visits the pools after a key for as long as the turn has time, and moves the key on.
template <typename Row, typename Visit>
void visit_pools(const ledger::State& state, PoolKey& after, Turn<Row>& turn, const Visit& visit) {
  for (auto next = state.pools().upper_bound(after); next != state.pools().end() && turn.has_time(); ++next) {
    after = next->first;
    visit(next->second);
  }
}

// ledger::find_block_offerings(), a pool at a time. `to_error` puts a refusal in the protocol's terms.
inline aws::ApiResult<std::vector<ledger::BlockOffering>> search_blocks(
    Reader& reader, const ledger::BlockSearch& search, aws::ApiError (*to_error)(ledger::Refusal)) {
  using ledger::BlockOffering;
  PoolKey after;
  const auto produce = [&](service::Work& work, Turn<BlockOffering>& turn) -> aws::ApiResult<> {
    if (const auto valid = check_block_search(work.state(), search); !valid)
      return tl::unexpected(to_error(valid.error()));
    visit_pools(work.state(), after, turn, [&](const ledger::Pool& pool) {
      for (BlockOffering& offering : offerings_in(work.state(), pool, search)) turn.give(std::move(offering));
    });
    return {};
  };
  std::vector<BlockOffering> offerings;
  BERTH_TRY(reader.scan<BlockOffering>(produce, [&](const BlockOffering& offering) {
    offerings.push_back(offering);
    return true;
  }));
  return best_offerings(std::move(offerings), search.length);
}

}  // namespace berth::server
