#include "controllers/slurm/install/uninstall.h"

#include <gmock/gmock.h>

namespace berth::slurm {
namespace {

using testing::HasSubstr;

// A Slurm with reservations and no jobs.
class SlurmUninstall : public testing::Test {
 protected:
  os::Exit answer(const std::vector<std::string>& argv) {
    if (argv[0] == "squeue") return {};
    const std::string name = argv[2].substr(argv[2].find('=') + 1);
    if (argv[1] == "delete" && name == in_use_)
      return {.code = 1, .err = "Requested reservation is in use\n"};
    if (argv[1] == "delete") present_.erase(name);
    if (argv[1] == "create") present_.insert(name);
    os::Exit exit{.out = present_.empty() ? "No reservations in the system\n" : ""};
    for (const std::string& each : present_) {
      exit.out += "ReservationName=" + each +
                  " StartTime=1 EndTime=2 Nodes=n1 PartitionName=(null) Flags= Users=root Groups=(null) "
                  "Accounts=(null)\n";
    }
    return exit;
  }

  Result<> uninstall(const std::function<void(Duration)>& meanwhile = [](Duration) {}) {
    const Slurm slurm([this](const os::Command& command) { return answer(command.argv); });
    return Uninstaller{slurm, "hpc", [this](const std::string& line) { said_ += line + "\n"; }, meanwhile}
        .run();
  }

  const Names others_{"course", "berth-hpc-mine", "berth-hpc-b-cr-0123456789abcdef0"};
  const Names ours_{"berth-hpc-cr-0123456789abcdef0", "berth-hpc-fence-1798798532-9f86d081"};
  Names present_ = ours_;
  std::string in_use_;
  std::string said_;
};

TEST_F(SlurmUninstall, OnlyThisClustersReservationsGo) {
  present_.insert(others_.begin(), others_.end());
  ASSERT_TRUE(uninstall());
  EXPECT_EQ(present_, others_);
  said_.clear();
  EXPECT_TRUE(uninstall());
  EXPECT_EQ(said_, "");
}

TEST_F(SlurmUninstall, NothingGoesWhileAControllerRuns) {
  const Result<> result = uninstall([this](Duration) { present_ = ours_; });
  EXPECT_THAT(result.error().message, HasSubstr("is still running"));
  EXPECT_EQ(present_, ours_);
}

TEST_F(SlurmUninstall, WhatCannotBeRemovedIsNamedAndTheRestGoes) {
  in_use_ = *ours_.begin();
  EXPECT_THAT(uninstall().error().message, HasSubstr(in_use_));
  EXPECT_THAT(said_, HasSubstr("is in use"));
  EXPECT_EQ(present_, Names{in_use_});
}

}  // namespace
}  // namespace berth::slurm
