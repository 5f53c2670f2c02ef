#include "controllers/slurm/decide/names.h"
#include "controllers/slurm/plan_fixture.h"

namespace berth::slurm {
namespace {

TEST(SlurmNames, OnlyTheExactShapesAreOurs) {
  EXPECT_EQ(fence_made_at("hpc", fence_name("hpc", kStart, "n1")), kStart);
  EXPECT_EQ(booking_id("hpc", kBookingName), kBooking);
  EXPECT_EQ(booking_id("hpc", "berth-hpc-sub-0123456789abcdef0"), "sub-0123456789abcdef0");
  for (const std::string& name :
       Texts{"maint", "berth-hpc-", "berth-hpc-maint", "berth-hpc-fence-now", "berth-hpc-cr-1",
             std::string(kBookingName) + "-old", "berth-hpc-2-cr-00000000000000001",
             fence_name("hpc-2", kStart, "n1"), fence_name("hpc-fence", kStart, "n1")}) {
    EXPECT_FALSE(is_fence("hpc", name) || booking_id("hpc", name)) << name;
  }
}

TEST_F(SlurmPlan, ALeaseIsTheLongestMaxTimeUnlessARuleSaysOtherwise) {
  using Lengths = std::map<std::string, Duration>;
  const auto lengths = [&] { return lease_lengths(scope, ledger, slurm.state.partitions); };
  slurm.state.partitions.push_back({.name = "long", .nodes = {"n3", "login"}, .max_time = kDay});
  slurm.state.partitions.push_back({.name = "endless", .nodes = {"n4"}});
  EXPECT_EQ(lengths(), (Lengths{{"n1", kHour}, {"n2", kHour}, {"n3", kDay}, {"n4", kUnlimited}}));
  EXPECT_THAT(check_lease_lengths(lengths()).error().message, HasSubstr("jobs on n4 have no time limit"));

  for (const char* rule : {"n[1-2]=10m", "n2=0", "2h"})
    scope.leases.push_back(parse_lease_rule(rule).value());
  EXPECT_EQ(lengths(), (Lengths{{"n1", 10 * kMinute}, {"n2", {}}, {"n3", 2 * kHour}, {"n4", 2 * kHour}}));
  EXPECT_TRUE(check_lease_lengths(lengths()));
  scope.leases.push_back(parse_lease_rule("lab=3h").value());
  EXPECT_EQ(lengths().at("n2"), 3 * kHour);
}

TEST_F(SlurmPlan, AScopeThatCannotBeMeantIsRefused) {
  for (const char* rule : {"", "n1", "n1=", "=1h", "n1=60", "n[1=1h", "366d", "-1h"})
    EXPECT_FALSE(parse_lease_rule(rule)) << rule;
  EXPECT_TRUE(check_scope(scope, ledger));
  scope.leases = {parse_lease_rule("n[4-5]=1h").value()};
  EXPECT_THAT(check_scope(scope, ledger).error().message, HasSubstr("--lease names 'n5'"));
  scope.islands = {"lob"};
  EXPECT_THAT(check_scope(scope, ledger).error().message, HasSubstr("--fence names 'lob'"));
  ledger.scheduler = api::Scheduler::kubernetes;
  EXPECT_THAT(check_scope(scope, ledger).error().message, HasSubstr("registered for Kubernetes"));
}

}  // namespace
}  // namespace berth::slurm
