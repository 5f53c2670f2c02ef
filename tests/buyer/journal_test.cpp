#include "buyer/journal_records.h"

#include "buyer/rig.h"

namespace berth::buyer {
namespace {

// As version 0.1 writes it.
constexpr std::string_view kReleasedOrder =
    R"({"name":"train","account":"AWS account 1","instance_types":["p5.48xlarge"],"count":16,"days":7,)"
    R"("platform":"Linux/UNIX","regions":["east"],"start_by":null,"max_cost":"1500.50","soonest":true,)"
    R"("allow_split":false,"allow_local_zones":true,"placed":"2027-01-01T00:00:00Z","pieces":1,"purchases":[)"
    R"({"state":"sent","token":"t","sent":"2027-01-02T00:00:00Z","earlier_failures":2,"action":"extend",)"
    R"("instance_type":"p5.48xlarge","region":"east","zone":"east-a","count":15,"start":"2027-01-03T11:30:00Z",)"
    R"("end":"2027-01-10T11:30:00Z","cost":"700.00","reservation_id":"cr-1","offering_id":"cb-1",)"
    R"("search_hours":168,"spare":3,"shared_by":"2"}],"ending":"expired","announced":"unknown",)"
    R"("search_failed":true})";

TEST(JournalRecords, AnOrderIsWrittenBackByteForByte) {
  const Order order = value_of(decode_order(kReleasedOrder));
  EXPECT_EQ(order.state(), Order::State::unknown);
  EXPECT_EQ(order.need.count, 16);
  EXPECT_EQ(order.spent(), usd(700));
  EXPECT_EQ(encode(order), kReleasedOrder);
}

TEST(JournalRecords, AnOrderWithNewerTermsLacksWhatAnOlderBerthMustRead) {
  Order order = value_of(decode_order(kReleasedOrder));
  order.need.start_after = order.placed + kDay;
  order.need.tags = {{"team", "vision"}};
  EXPECT_THAT(encode(order), testing::StartsWith(R"({"order":{)"));
  EXPECT_EQ(value_of(decode_order(encode(order))).need, order.need);
}

std::string order_without(std::string_view member) {
  std::string text(kReleasedOrder);
  return text.erase(text.find(member), member.size());
}

TEST(JournalRecords, OnlyWhatWasAddedLaterMayBeMissing) {
  EXPECT_TRUE(decode_order(order_without(R"(,"shared_by":"2")")));
  EXPECT_FALSE(value_of(decode_order(order_without(R"(,"allow_local_zones":true)"))).need.allow_local_zones);
  EXPECT_FALSE(decode_order(order_without(R"(,"max_cost":"1500.50")")));
  EXPECT_FALSE(decode_order(order_without(R"("state":"sent",)")));

  const TargetRecord target = value_of(decode_target(
      R"({"regions":[],"changes":[{"token":"t","instance_type":"p5.48xlarge","targeted":false,"region":"east",)"
      R"("zone":"east-a","reservation_id":"","count":2,"sent":"2027-01-02T00:00:00Z","confirmed":true}]})"));
  EXPECT_FALSE(target.changes.at(0).pending);
}

}  // namespace
}  // namespace berth::buyer
