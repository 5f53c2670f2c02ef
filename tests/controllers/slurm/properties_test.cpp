// The plan against a ledger that changes at random, commands that fail, a controller that restarts, a server
// that goes away and a slurmctld that forgets.

#include <random>
#include <stdexcept>

#include "controllers/slurm/plan_fixture.h"
#include "model/seeds.h"

namespace berth::slurm {
namespace {

class SlurmTrial : public SlurmWorld {
 public:
  explicit SlurmTrial(std::uint64_t seed) : random_(seed) {
    slurm.state.reservations = {site_};
    adopted_ = run({"n4"}, kUnlimited);
    for (auto& [name, member] : ledger.members) member.known_since = kStart;
    after(kMayForget);
  }

  void step() {
    stale = one_in(20) ? !stale : stale;
    if (!stale && one_in(3)) change_ledger();
    if (one_in(40)) memory = {};
    if (one_in(15)) slurm.crash();
    start_job();
    decide();
    if (last.report) {
      for (const api::QueueNode& it : last.report->nodes)
        promised_[it.name] = std::max(it.fenced_from, it.busy_until.value_or(Time{}));
    }
    for (const SlurmStep& write : last.writes) {
      if (!one_in(4)) take(write);
      check_promises();
    }
    check_promises();
    slurm.pass(Duration(one_in(30) ? below(600) : below(3)));
  }

  void finish() {
    stale = false;
    after(kHour);
    EXPECT_EQ(*slurm.reservation(site_.name), site_);
    EXPECT_EQ(slurm.job(adopted_).state, Job::State::running);
    for (const controllers::Reservation& sold : ledger.reservations) {
      if (sold.terminate_at <= slurm.now || sold.nodes.empty() || sold.start > slurm.now) continue;
      const Reservation* present = slurm.reservation(api::slurm_reservation_name("hpc", sold.id));
      ASSERT_NE(present, nullptr);
      EXPECT_EQ(present->nodes, Names(sold.nodes.begin(), sold.nodes.end()));
      EXPECT_EQ(present->users, Names{"ada"});
      EXPECT_EQ(present->end, sold.terminate_at);
    }
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % static_cast<std::uint64_t>(limit)); }
  bool one_in(int chances) { return below(chances) == 0; }
  std::string any_node() { return fmt::format("n{}", 1 + below(4)); }

  Time open_until(const std::string& name) const {
    const controllers::MemberNode& member = ledger.members.at(name);
    return member.lease ? member.lease->open_until : Time{};
  }

  void change_ledger() {
    const std::string name = any_node();
    // The ledger keeps a node for as long as its fence may have been moved to.
    promised_[name] = std::max(promised_[name], open_until(name));
    for (controllers::Reservation& sold : ledger.reservations) sold.nodes.erase(name);
    const Time later = slurm.now + kMinute * (1 + below(120));
    if (one_in(2)) {
      lease(name, later);
    } else if (one_in(2)) {
      free(name);
      book({name}, {one_in(2) ? slurm.now : later, later + kHour}, fmt::format("cr-{:017}", ++bookings_));
    } else {
      free(name).drain_order = 1;
    }
    ledger.members[name].known_since = kStart;
    if (ledger.reservations.size() > 3) ledger.reservations.erase(ledger.reservations.begin() + below(4));
    if (!ledger.reservations.empty() && one_in(4)) ledger.reservations.front().terminate_at += kHour;
  }

  void start_job() {
    const std::string name = any_node();
    const Time until = slurm.open_until(name);
    if (until > slurm.now) run({name}, std::min(until - slurm.now, kHour));
    for (const Reservation& it : slurm.state.reservations) {
      if (it.start <= slurm.now && it.users.contains("ada") && one_in(10)) run(it.nodes, kDay, it.name);
    }
  }

  void take(const SlurmStep& write) {
    using Kind = SlurmStep::Kind;
    if (write.kind == Kind::requeue || write.kind == Kind::cancel) {
      EXPECT_FALSE(stale) << write.summary;
      const std::string& name = *write.job.nodes.begin();
      EXPECT_TRUE(write.job.user == "ada" || !ledger.members.at(name).lease) << write.summary;
      for (const controllers::Reservation& sold : ledger.reservations) {
        const bool is_its = write.job.reservations.contains(api::slurm_reservation_name("hpc", sold.id));
        EXPECT_FALSE(is_its && sold.terminate_at > slurm.now && sold.nodes.contains(name)) << write.summary;
      }
    }
    slurm.take(write);
  }

  // Even after a crash, the queue can start no job that ends later than the ledger has allowed or been told.
  void check_promises() {
    PretendSlurm crashed = slurm;
    crashed.crash();
    for (const auto& [name, member] : ledger.members) {
      const Time limit = std::max({promised_[name], open_until(name), slurm.now});
      EXPECT_LE(slurm.open_until(name), limit) << name;
      EXPECT_LE(crashed.open_until(name), limit) << name << " after a crash";
    }
  }

  std::mt19937_64 random_;
  const Reservation site_{
      "berth-hpc-course", kStart + 300 * kDay, kStart + 301 * kDay, {"n1", "n2"}, {"dee"}};
  JobId adopted_ = 0;
  int bookings_ = 0;
  std::map<std::string, Time> promised_;
};

TEST(SlurmProperties, NoPromiseIsBrokenAndItSettles) {
  const std::string failure = model::first_failure(40, [](std::uint64_t seed) {
    SlurmTrial trial(seed);
    for (int step = 0; step < 150 && !HasFailure(); ++step) trial.step();
    trial.finish();
    if (HasFailure()) throw std::runtime_error("see above");
  });
  EXPECT_EQ(failure, "");
}

}  // namespace
}  // namespace berth::slurm
