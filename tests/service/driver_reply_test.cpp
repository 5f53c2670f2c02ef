#include <gtest/gtest.h>

#include "service/drivers/driver_protocol.h"

namespace berth::service {
namespace {

TEST(DriverReply, IsTheLastLine) {
  const DriverReply reply = read_driver_reply(
      "{\"login\": \"early\"}\nworking...\r\n"
      R"({"address": "fd00::1", "port": 2222, "login": "ada", "note": "Bis später.", "warn": true, "new": 1})"
      "\r\n\n");
  EXPECT_EQ(reply.access, (ledger::Access{"fd00::1", 2222, "ada", "Bis später.", true}));
  EXPECT_TRUE(reply.faults.empty());
}

TEST(DriverReply, NeedNotBeGiven) {
  for (const char* output :
       {"", "done\n", "{\"login\": \"ada\"}\ndone", R"({"address": "", "port": null})"}) {
    EXPECT_EQ(read_driver_reply(output).access, ledger::Access()) << output;
    EXPECT_TRUE(read_driver_reply(output).faults.empty()) << output;
  }
}

TEST(DriverReply, LosesOnlyWhatIsUnfit) {
  const std::vector<std::string> members{R"("address": "-oProxyCommand=x")",
                                         R"("address": "a\nHost *")",
                                         R"("address": 7)",
                                         R"("login": "ada -v")",
                                         R"("port": 65536)",
                                         R"("port": "22")",
                                         R"("note": "\u001b[2J")",
                                         R"("note": "\u009b2J")",
                                         R"("note": ")" + std::string(501, 'x') + '"'};
  for (const std::string& member : members) {
    const DriverReply reply = read_driver_reply("{" + member + R"(, "warn": true})");
    EXPECT_EQ(reply.access, ledger::Access{.warns = true}) << member;
    EXPECT_EQ(reply.faults.size(), 1U) << member;
  }
}

TEST(DriverReply, IsNotGuessedFromOutputThatWasCut) {
  const std::string line = "\n{\"login\": \"ada\"}";
  const DriverReply reply = read_driver_reply(std::string(kMostDriverOutputBytes - line.size(), '.') + line);
  EXPECT_EQ(reply.access, ledger::Access());
  EXPECT_EQ(reply.faults.size(), 1U);
  EXPECT_EQ(read_driver_reply("{\"login\": ").faults.size(), 1U);
}

}  // namespace
}  // namespace berth::service
