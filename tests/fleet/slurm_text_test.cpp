#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fleet/names.h"
#include "fleet/scontrol.h"

namespace berth::fleet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Hostlists, ExpandAsSlurmDoes) {
  EXPECT_THAT(expand_hostlist("r[1-2]n1,n[09-10,9],a_", 9).value(),
              ElementsAre("r1n1", "r2n1", "n09", "n10", "n9", "a_"));
  EXPECT_THAT(expand_hostlist("", 0).value(), IsEmpty());
  for (const char* bad : {"n[1-10]", "n[1-", "n1]", "a,,b", "a b", "n[2-1]"}) {
    EXPECT_FALSE(expand_hostlist(bad, 9)) << bad;
  }
}

TEST(Hostlists, FoldWithNothingAfterARange) {
  EXPECT_EQ(fold_hostlist({"n10", "n2x", "ada", "n9", "n1x", "n12"}), "ada,n[9-10,12],n1x,n2x");
  EXPECT_EQ(fold_hostlist({}), "");
}

TEST(Scontrol, ReadsBothLayoutsAlike) {
  for (const char* gap : {" ", "\n   ", "\r\n   "}) {
    const std::string text = fmt::format(
        "NodeName=n1 Arch=x86_64 {0}OS=Linux 6.1.0 #1 SMP "
        "{0}CfgTRES=cpu=16,mem=1M{0}AllocTRES={0}Gres=(null)\n"
        "\nNodeName=n2\n",
        gap);
    const auto nodes = read_scontrol(text, "NodeName").value();
    ASSERT_EQ(nodes.size(), 2);
    EXPECT_EQ(nodes[0].get("OS").value(), "Linux 6.1.0 #1 SMP");
    EXPECT_EQ(nodes[0].get("CfgTRES").value(), "cpu=16,mem=1M");
    EXPECT_EQ(nodes[0].get("AllocTRES").value(), "");
    EXPECT_EQ(nodes[0].get("Gres").value(), "");
    EXPECT_EQ(nodes[1].name(), "n2");
    EXPECT_EQ(nodes[1].get_or_empty("Gres").value(), "");
    EXPECT_EQ(nodes[1].get("Gres").error().message, "'n2' has no Gres");
  }
}

TEST(Scontrol, TakesNoFieldFromPeoplesText) {
  const auto nodes =
      read_scontrol(
          "NodeName=n1\n   State=DOWN\n   Reason=fan State=IDLE\n          NodeName=n9 Gres=gpu:8\n"
          "   Comment=a Comment=b\n",
          "NodeName")
          .value();
  ASSERT_EQ(nodes.size(), 1);
  EXPECT_EQ(nodes[0].get("State").value(), "DOWN");
  EXPECT_FALSE(nodes[0].has("Gres"));
  EXPECT_EQ(nodes[0].get("Comment").value(), "a Comment=b");

  const auto named = read_scontrol("ReservationName=a b Nodes=n2 Nodes=n1", "ReservationName").value();
  EXPECT_EQ(named.at(0).name(), "a b");
  EXPECT_THAT(named.at(0).get("Nodes").error().message, HasSubstr("twice"));
}

TEST(Scontrol, TellsNoneFromWhatItCannotRead) {
  EXPECT_THAT(read_scontrol("No reservations in the system\n", "ReservationName").value(), IsEmpty());
  EXPECT_THAT(read_scontrol("\nslurm_load_node error", "NodeName").error().message, HasSubstr("line 2"));
  EXPECT_FALSE(read_scontrol("NodeName= State=IDLE", "NodeName"));
}

}  // namespace
}  // namespace berth::fleet
