#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fleet/file/fleet_file.h"

namespace berth {
namespace {

// The island is on line 4, and `rest` starts on line 5.
Result<Fleet> two_nodes(std::string_view keys, std::string_view rest = "", std::string_view types = "",
                        std::string_view prices = "") {
  return parse_fleet(
      fmt::format(
          "instance_types: [{{name: t, accelerator: X, accelerators: 8, vcpus: 100, memory_gib: 8}}, {}]\n"
          "prices: {{t: 10, {}}}\nislands:\n"
          "- {{name: a, region: r, zone: z, instance_type: t, nodes: 'n[1-2]', {}}}\n{}",
          types, prices, keys, rest),
      "f.yaml");
}

void expect_fault(const Result<Fleet>& fleet, const std::string& start) {
  EXPECT_THAT(fleet ? "accepted" : fleet.error().message, testing::StartsWith(start));
}

void expect_written_back(const Fleet& fleet) {
  const auto again = parse_fleet(format_fleet(fleet), "f.yaml");
  ASSERT_TRUE(again) << again.error().message;
  EXPECT_EQ(*again, fleet);
}

TEST(Sizes, BecomeTypesWithTheirShare) {
  const Fleet fleet = two_nodes("sizes: [3, 1]").value();
  EXPECT_EQ(fleet.islands.at(0).sizes, (std::vector{1, 3}));
  EXPECT_EQ(fleet.instance_types.at("t-3g"),
            (InstanceType{"t-3g", {AcceleratorKind::gpu, "NVIDIA", "X", 3, 0}, 37, 3072}));
  EXPECT_EQ(fleet.prices.at("t-1g"), Money{1'250'000});
  EXPECT_THAT(format_fleet(fleet), testing::Not(testing::HasSubstr("t-1g")));
  expect_written_back(fleet);
}

TEST(Sizes, AreLessThanANodeAndClashWithNothing) {
  expect_fault(two_nodes("sizes: [0]"), "f.yaml:4: sizes: '0' must be a whole number from 1");
  expect_fault(two_nodes("sizes: [4, 8]"),
               "f.yaml:4: sizes: 't' has 8 accelerators, and a size must be less");
  expect_fault(two_nodes("sizes: 2", "", "{name: T-2G}"),
               "f.yaml:4: sizes: 2 makes the type 't-2g', which is already named on line 1");
  expect_fault(two_nodes("sizes: 2", "", "", "t-2g: 1"), "f.yaml:2: 't-2g' is a size, which costs its share");
  // With no such size, the name is anybody's.
  expect_written_back(two_nodes("sizes: 1", "", "{name: t-2g}", "t-2g: 1").value());
}

TEST(Addresses, FollowTheNodes) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"'10.0.1.[9-10]'", {"10.0.1.9", "10.0.1.10"}},
      {"'fd00::[1-2]'", {"fd00::1", "fd00::2"}},
      {"[b.example.org, '::1']", {"b.example.org", "::1"}},
      {"['fd00::', 10.0.0.1]", {"fd00::", "10.0.0.1"}},
      {"[127.0.0.1, 127.0.0.1]", {"127.0.0.1", "127.0.0.1"}}};
  for (const auto& [text, addresses] : cases) {
    const Fleet fleet = two_nodes("addresses: " + text).value();
    EXPECT_EQ(fleet.islands.at(0).addresses, addresses);
    expect_written_back(fleet);
  }
}

TEST(Addresses, AreOneEachAndSafeForSsh) {
  expect_fault(two_nodes("addresses: a"),
               "f.yaml:4: island 'a' has 2 nodes, so it needs as many addresses, not 1");
  expect_fault(two_nodes("addresses: '10.0.1.[255-256]'"), "f.yaml:4: addresses: '10.0.1.256' is not an IP");
  expect_fault(two_nodes("addresses: '10.0.1.[08-09]'"), "f.yaml:4: addresses: '10.0.1.08' is not an IP");
  for (const std::string bad : {"-oProxyCommand=x", "root@a", "a:22", "a b", "a..b", "%h", "$(a)", ""})
    expect_fault(two_nodes("addresses: [a, '" + bad + "']"),
                 "f.yaml:4: addresses: '" + bad + "' is not an IP");
}

TEST(BookingPolicies, AreReadAndWrittenBack) {
  const Fleet fleet = two_nodes("",
                                "policy: {block_step: 60m, time_zone: Asia/Tokyo, max_booking_length: 2w, "
                                "free_cancellation: 0, give_back_refund: 0.5, no_show_after: 30m}")
                          .value();
  EXPECT_EQ(fleet.policy, (Policy{.block_step = kHour,
                                  .time_zone = "Asia/Tokyo",
                                  .max_booking_length = 14 * kDay,
                                  .free_cancellation = Duration{0},
                                  .give_back_refund_permille = 500,
                                  .no_show_after = 30 * kMinute}));
  expect_written_back(fleet);
  EXPECT_EQ(two_nodes("", "policy: {block_step: 1d, time_zone: utc, no_show_after: none}").value().policy,
            Policy{});
}

TEST(BookingPolicies, RefuseWhatCannotWork) {
  expect_fault(two_nodes("", "policy: {block_step: 30m}"),
               "f.yaml:5: policy: block_step: '30m' must be 1h or 1d");
  expect_fault(two_nodes("", "policy: {time_zone: Berlin}"),
               "f.yaml:5: policy: time_zone: 'Berlin' is not a time zone");
  expect_fault(two_nodes("", "policy: {give_back_refund: 50}"),
               "f.yaml:5: policy: give_back_refund: '50' must be");
  expect_fault(two_nodes("", "policy: {block_step: 1h, warn_before: 1h}"),
               "f.yaml:5: a block of 1h would be warned");
  expect_fault(two_nodes("", "policy: {max_booking_length: 12h}"), "f.yaml:5: no block could be sold");
}

TEST(BookingPolicies, OfTheLabLetOneHourFollowAnother) {
  const Fleet lab = load_fleet("examples/lab.yaml").value();
  EXPECT_EQ(lab.policy.block_step, kHour);
  EXPECT_LE(lab.policy.turnaround, lab.policy.terminate_before);
  EXPECT_EQ(lab.prices.at("h100.8x-2g"), Money{});
  expect_written_back(lab);
}

}  // namespace
}  // namespace berth
