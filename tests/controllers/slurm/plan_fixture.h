#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "controllers/slurm/pretend_slurm.h"

namespace berth::slurm {

using Texts = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline constexpr Time kStart{Duration{1'800'000'000}};  // 2027-01-15T08:00:00Z
inline constexpr Duration kNodeGrace = 5 * kMinute;
inline constexpr Duration kTurnaround = 10 * kMinute;
inline constexpr const char* kBooking = "cr-00000000000000001";
inline constexpr const char* kBookingName = "berth-hpc-cr-00000000000000001";

// Four nodes, n1 to n4, which the ledger has known for a day and has given to nobody.
class SlurmWorld {
 public:
  SlurmWorld() {
    slurm.now = kStart;
    slurm.state.config = {.kill_wait = Duration(30), .min_job_age = 5 * kMinute};
    slurm.state.partitions = {{.name = "gpu", .is_default = true, .max_time = kHour}};
    ledger = {.islands = {{"lab", "h100.8x", "H100", 8}},
              .scheduler = api::Scheduler::slurm,
              .turnaround = kTurnaround};
    for (const char* name : {"n1", "n2", "n3", "n4"}) {
      slurm.state.nodes.push_back({name, "IDLE"});
      slurm.state.partitions[0].nodes.insert(name);
      ledger.island_index[name] = 0;
      free(name);
    }
  }

  controllers::MemberNode& free(const std::string& node) {
    return ledger.members[node] = {.known_since = kStart - kDay};
  }

  api::Lease& lease(const std::string& node, Time until) {
    controllers::MemberNode& member = free(node);
    member.use = controllers::NodeUse::whole_node;
    member.running = true;
    return member.lease.emplace(api::Lease{until, until + kTurnaround, until + kTurnaround});
  }

  controllers::Reservation& book(const controllers::Names& nodes, Span span,
                                 const std::string& id = kBooking) {
    for (const std::string& node : span.start <= slurm.now ? nodes : controllers::Names()) {
      controllers::MemberNode& member = free(node);
      member.use = controllers::NodeUse::whole_node;
      member.reservation = id;
    }
    return ledger.reservations.emplace_back(controllers::Reservation{
        .id = id, .namespaces = {"user:ada"}, .start = span.start, .terminate_at = span.end, .nodes = nodes});
  }

  Node& node(const std::string& name) { return *std::ranges::find(slurm.state.nodes, name, &Node::name); }

  JobId run(const Names& nodes, Duration limit, const std::string& reservation = "") {
    Job& job = slurm.submit(reservation.empty() ? "cy" : "ada", reservation);
    slurm.start(job, nodes, limit);
    return job.id;
  }

  const RoundPlan& decide() {
    if (!stale) ledger.time = slurm.now;
    last = plan({scope, slurm.state, ledger, memory, unknown_grants, stale, kNodeGrace, slurm.now,
                 slurm.now - kStart});
    memory = last.memory;
    return last;
  }

  // Takes steps until there are none, and gives their summaries, less those of fences that were removed.
  Texts settle() {
    Texts taken;
    for (int round = 0; round < 4 && !decide().writes.empty(); ++round) {
      for (const SlurmStep& step : last.writes) {
        EXPECT_TRUE(slurm.take(step)) << step.summary;
        if (!step.summary.starts_with("remove berth-hpc-fence")) taken.push_back(step.summary);
      }
    }
    EXPECT_THAT(last.writes, IsEmpty()) << "it never settles";
    return taken;
  }

  // Settles, before and after the time passes.
  Texts after(Duration time) {
    settle();
    slurm.pass(time);
    return settle();
  }

  Texts notices() const {
    Texts texts;
    for (const controllers::LedgerStep& notice : last.notices) texts.push_back(summary_of(notice));
    return texts;
  }

  const api::QueueNode& reported(const std::string& node) const {
    return *std::ranges::find(last.report.value().nodes, node, &api::QueueNode::name);
  }

  Scope scope{.cluster = "hpc", .islands = {"lab"}};
  PretendSlurm slurm;
  LedgerSnapshot ledger;
  Names unknown_grants;
  bool stale = false;
  Memory memory;
  RoundPlan last;
};

class SlurmPlan : public testing::Test, public SlurmWorld {};

}  // namespace berth::slurm
