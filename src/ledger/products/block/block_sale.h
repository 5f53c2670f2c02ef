#pragma once

// The sale of one block, whether it was found by an offering or by a booking.

#include "ledger/engine/transaction.h"
#include "ledger/model/commands.h"

namespace berth::ledger {

struct BlockSale {
  Caller buyer;
  const Pool* pool = nullptr;
  int count = 0;
  Span span;
  std::string platform = kLinux;
  Tags tags;
  std::string offering_id;
  std::string series_id;
  RequestId request;    // that it fills, and whose id it takes
  ClusterName cluster;  // that gets all of its nodes, if any
};

// At today's rate. Where there is no room, the refusal's message is a clause, such as "it has sold out".
Decision<const Reservation*> sell_block(Transaction& tx, const BlockSale& sale);

// Those on which a block with this start is sold today.
ChangeTerms change_terms_for(const Policy& policy, Time start);

// After the fact: whether other work can be given its notice before the block needs its nodes.
bool is_cleared_in_time(const State& state, const Reservation& block);

}  // namespace berth::ledger
