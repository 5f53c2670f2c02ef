#pragma once

#include <gtest/gtest.h>

#include "ledger/queries.h"
#include "model/audited_ledger.h"
#include "model/small_fleet.h"

namespace berth::model {

inline constexpr auto kFull = Code::insufficient_capacity;

// Blocks start and end at 11:30; the clock starts at 09:00 on day 0.
inline Time boundary(int day) {
  return kStart + 2 * kHour + 30 * kMinute + day * kDay;
}

// An audited ledger with two tenants, and short ways to say what they do.
class Rig : public AuditedLedger {
 public:
  explicit Rig(Fleet fleet) : AuditedLedger(std::move(fleet), {.now = kStart}) {}
  explicit Rig(int nodes, int spares = 0) : Rig(fleet_of({island_of("a", nodes, spares)})) {}

  // The first id in the reply.
  std::string must(const Command& command) {
    const Answer answer = execute(command);
    if (answer.refusal) throw std::runtime_error(describe(command) + " was " + answer.text());
    return answer.ids.empty() ? "" : answer.ids.front();
  }

  std::optional<Code> refusal(const Command& command) {
    const Answer answer = execute(command);
    return answer.refusal ? std::optional(answer.refusal->code) : std::nullopt;
  }

  void wait(Duration time) { advance_to(state().now() + time); }
  const Reservation& reservation(const std::string& id) const { return state().get<Reservation>(id); }
  const Instance& instance(const std::string& id) const { return state().get<Instance>(id); }

  CreateReservation reserve(int count, Time end = kForever) const {
    return {.caller = ada, .zone = kZone, .instance_type = kType, .count = count, .end = end};
  }

  RunInstances launch(int count = 1, Market market = Market::on_demand,
                      const std::string& target = "") const {
    return {.caller = ada,
            .instance_type = kType,
            .min_count = count,
            .max_count = count,
            .market = market,
            .target = target};
  }

  std::vector<BlockOffering> offerings(int count, int first_day, int days) const {
    return find_block_offerings(state(), {ada, kType, kZone, count, days * kDay, boundary(first_day),
                                          boundary(first_day + days)})
        .value();
  }

  std::string buy(int count, int first_day, int days = 1) {
    return must(PurchaseBlock{ada, offerings(count, first_day, days).at(0)});
  }

  // As the driver would.
  void finish_orders() {
    while (!state().nodes_with_orders().empty()) {
      const std::string node = *state().nodes_with_orders().begin();
      must(ReportOrder{node, state().get<Node>(node).orders.front().id});
    }
  }

  const Caller ada{must(CreateAccount{"ada"}), kRegion};
  const Caller bo{must(CreateAccount{"bo"}), kRegion};
};

}  // namespace berth::model
