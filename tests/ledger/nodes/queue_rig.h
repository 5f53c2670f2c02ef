#pragma once

#include <gtest/gtest.h>

#include <map>

#include "ledger/ledger.h"
#include "ledger/model/names.h"
#include "ledger/queries.h"
#include "model/small_fleet.h"

namespace berth::model {

using namespace ledger;

// A ledger with a Slurm cluster, hpc, whose controller reports when it is told to.
class QueueRig {
 public:
  static constexpr Duration kTurnaround = 2 * kMinute;

  static Fleet fleet(int nodes, int spares = 0) {
    Fleet fleet = fleet_of({island_of("a", nodes, spares)});
    fleet.policy.warn_before = 10 * kMinute;
    fleet.policy.terminate_before = fleet.policy.turnaround = kTurnaround;
    return fleet;
  }

  explicit QueueRig(Fleet fleet) : ledger(std::move(fleet), {.now = kStart}) {
    must(RegisterCluster{"hpc", ada.account, Scheduler::slurm});
    must(GrantNamespace{"hpc", "ada", ada.account});
    for (const std::string& node : state().fleet().islands[0].nodes) lease_length[node] = 4 * kHour;
  }
  explicit QueueRig(int nodes, int spares = 0) : QueueRig(fleet(nodes, spares)) {}

  const State& state() const { return ledger.state(); }
  Time now() const { return state().now(); }

  template <typename Command>
  auto must(const Command& command) ->
      typename decltype(decide(std::declval<Transaction&>(), command))::value_type {
    auto decision = ledger.execute(command);
    if (!decision) throw std::runtime_error(decision.error().message);
    check();
    if constexpr (!std::is_void_v<typename decltype(decision)::value_type>) return *decision;
  }

  template <typename Command>
  std::string refusal(const Command& command) {
    const auto decision = ledger.execute(command);
    return decision ? "granted" : decision.error().message;
  }

  void wait_until(Time time) {
    ledger.advance_to(time);
    check();
  }

  // The fences are wherever the last reply put them.
  ReportQueue next_report() const {
    ReportQueue report{.cluster = "hpc", .watched_since = watched_since};
    for (const auto& [node, length] : lease_length) {
      report.nodes.push_back({node, now() + length, open_until(node)});
      if (busy.contains(node)) report.nodes.back().busy_until = busy.at(node);
    }
    for (const auto& [serial, it] : state().cluster_state("hpc").reservations)
      report.bookings.push_back({it->id, it->timetable.terminate_at, used});
    return report;
  }
  void report() { must(next_report()); }

  void report_until(Time time) {
    for (; now() < time; wait_until(std::min(time, now() + 10 * kMinute))) report();
    report();
  }

  CreateReservation reserve(int count, Duration from, Duration to) const {
    return {ada, kZone, kType, count, kStart + from, kStart + to};
  }

  std::string book(int count, Duration from, Duration to) {
    const std::string id = must(reserve(count, from, to));
    must(Associate{ada, id, "hpc", count});
    return id;
  }

  const Instance* holder(const std::string& node) const {
    return state().find<Instance>(state().node(node).instance());
  }
  Time open_until(const std::string& node) const {
    const Instance* it = holder(node);
    return it != nullptr && it->is_lease() && it->live() ? it->lease().open_until : Time{};
  }
  const Reservation& booking(const std::string& id) const { return state().get<Reservation>(id); }
  std::vector<NodeName> nodes(const std::string& id) const {
    return nodes_of(state(), booking(id), booking(id).associations.at(0));
  }
  std::string waits_for(const std::string& id) const {
    return association_waits_for(state(), booking(id), booking(id).associations.at(0));
  }

  // As the driver and the controller would. Gives what was done, such as "leave a-1".
  std::vector<std::string> finish_orders() {
    std::vector<std::string> done;
    while (!state().nodes_with_orders().empty()) {
      const std::string node = *state().nodes_with_orders().begin();
      const NodeOrder order = state().get<Node>(node).orders.front();
      done.push_back(fmt::format("{} {}", name_of(order.action), node));
      must(ReportOrder{node, order.id});
    }
    return done;
  }

  Ledger ledger;
  const Caller ada{ledger.execute(CreateAccount{"ada"}).value(), kRegion};
  std::map<std::string, Duration> lease_length;  // of each node that is reported
  std::map<std::string, Time> busy;
  bool used = false;
  Time watched_since = kStart;

 private:
  void check() {
    EXPECT_EQ(find_violations(state()), std::vector<std::string>());
    EXPECT_EQ(ledger.take_faults(), std::vector<std::string>());
  }
};

}  // namespace berth::model
