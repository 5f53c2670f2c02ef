#include "base/core/time_zone.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace berth {
namespace {

TimeZone zone_of(std::string_view name) {
  return TimeZone::named(name).value();
}

Time instant(std::string_view text) {
  return parse_time(text).value();
}

// What the text means in Berlin, by default on a Thursday afternoon, or else the error.
std::string in_berlin(std::string_view text, std::string_view now = "2026-12-31T15:20:00+01:00") {
  const TimeZone zone = zone_of("Europe/Berlin");
  const auto time = parse_when(text, zone, instant(now));
  return time ? zone.format(*time) : time.error().message;
}

TEST(TimeZone, FormatsWithTheOffsetOfTheDay) {
  EXPECT_EQ(zone_of("Europe/Berlin").format(instant("2027-07-01T12:00Z")), "2027-07-01T14:00:00+02:00");
  EXPECT_EQ(zone_of("America/St_Johns").format(instant("2099-01-01T02:00Z")), "2098-12-31T22:30:00-03:30");
  EXPECT_EQ(zone_of("Asia/Kathmandu").offset_at(instant("2027-01-01")), 5 * kHour + 45 * kMinute);
  EXPECT_EQ(zone_of("UTC").format(instant("2027-07-01T12:00Z")), "2027-07-01T12:00:00Z");
}

TEST(TimeZone, RefusesWhatIsNoZone) {
  for (const auto* name : {"", "Europe", "Europe/Atlantis", "localtime", "/etc/localtime", "Europe/../UTC"}) {
    const auto zone = TimeZone::named(name);
    ASSERT_FALSE(zone) << name;
    EXPECT_THAT(zone.error().message, testing::HasSubstr("is not a time zone"));
  }
}

TEST(TimeZone, ADayStartsAtItsFirstInstant) {
  const TimeZone berlin = zone_of("Europe/Berlin");
  EXPECT_EQ(berlin.start_of_day(instant("2027-03-28T20:00Z")), instant("2027-03-28T00:00+01:00"));
  // Cuba's clocks skip midnight in March, and repeat it in November.
  const TimeZone havana = zone_of("America/Havana");
  EXPECT_EQ(havana.start_of_day(instant("2024-03-10T20:00Z")), instant("2024-03-10T01:00-04:00"));
  EXPECT_EQ(havana.start_of_day(instant("2024-11-03T20:00Z")), instant("2024-11-03T00:00-04:00"));
}

TEST(TimeZone, AddingDaysKeepsTheLocalTime) {
  const TimeZone berlin = zone_of("Europe/Berlin");
  EXPECT_EQ(berlin.add_days(instant("2027-03-23T10:00+01:00"), 7).value(), instant("2027-03-30T10:00+02:00"));
  EXPECT_FALSE(berlin.add_days(instant("2027-03-21T02:00+01:00"), 7));
  EXPECT_FALSE(berlin.add_days(instant("2027-10-24T02:00+02:00"), 7));
}

TEST(TypedTime, ReadsWhatPeopleType) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"2027-01-05T14:00:00.5Z", "2027-01-05T15:00"},
      {"2027-01-05T14:00-0100", "2027-01-05T16:00"},
      {"2027-01-05t14:00", "2027-01-05T14:00"},
      {"2027-01-05 14:00", "2027-01-05T14:00"},
      {"2027-01-05 9:00", "2027-01-05T09:00"},
      {"2027-01-05 14:00 UTC", "2027-01-05T15:00"},
      {"2027-01-05", "2027-01-05T00:00"},
      {" NOW ", "2026-12-31T15:20"},
      {"in 2h", "2026-12-31T17:20"},
      {"In 1h 30m", "2026-12-31T16:50"},
      {"in 2 hours", "2026-12-31T17:20"},
      {"tomorrow 10:00 -05:00", "2027-01-01T16:00"},
      {"2027-01-05 04:00-05:00", "2027-01-05T10:00"},
      {"16:00", "2026-12-31T16:00"},
      {"15:20", "2026-12-31T15:20"},
      {"14:00", "2027-01-01T14:00"},
      {"2pm", "2027-01-01T14:00"},
      {"12am", "2027-01-01T00:00"},
      {"12 PM", "2027-01-01T12:00"},
      {"today 14:00", "2026-12-31T14:00"},
      {"Tomorrow at 2:30pm", "2027-01-01T14:30"},
      {"noon tomorrow", "2027-01-01T12:00"},
      {"tomorrow", "2027-01-01T00:00"},
      {"tue 10:00", "2027-01-05T10:00"},
      {"thurs 16:00", "2026-12-31T16:00"},
      {"Thursday 10:00", "2027-01-07T10:00"},
      {"thu", "2027-01-07T00:00"},
      {"5 Jan 14:00", "2027-01-05T14:00"},
      {"31 dec 10:00", "2026-12-31T10:00"},
      {"tue 5 Jan 14:00", "2027-01-05T14:00"},
      {"Tue 2027-01-05 14:00 +01:00", "2027-01-05T14:00"},
      {"12 January 2027 10:00", "2027-01-12T10:00"},
      {"Tue, January 5th, 2027 2pm", "2027-01-05T14:00"},
  };
  for (const auto& [text, meaning] : cases) EXPECT_EQ(in_berlin(text), meaning + ":00+01:00") << text;
}

TEST(TypedTime, TodayIsTheZonesDay) {
  EXPECT_EQ(in_berlin("today 9am", "2026-12-31T23:30Z"), "2027-01-01T09:00:00+01:00");
  const auto far_east = parse_when("2027-01-05", zone_of("Pacific/Kiritimati"), Time{});
  EXPECT_EQ(far_east.value(), instant("2027-01-05T00:00+14:00"));
}

TEST(TypedTime, RefusesWhatCouldBeReadTwoWays) {
  EXPECT_THAT(in_berlin("01/02/2027"), testing::HasSubstr("day or its month first"));
  EXPECT_THAT(in_berlin("1.2.2027 14:00"), testing::HasSubstr("day or its month first"));
  EXPECT_THAT(
      in_berlin("next tue 10:00"),
      testing::HasSubstr(R"(two days; write it as "5 January 2027 10:00" or "12 January 2027 10:00")"));
  for (const auto* text : {"tomorrow 14:00-18:00", "9:00-11:00", "tue 2pm-6pm", "2027-01-05 10:00-12:00"})
    EXPECT_THAT(in_berlin(text), testing::HasSubstr("looks like a range")) << text;
  EXPECT_THAT(in_berlin("tue midnight"), testing::HasSubstr("either of two days"));
  EXPECT_EQ(in_berlin("mon 5 Jan 14:00"), "5 January 2027 is a Tuesday, not a Monday");
  for (const auto* text :
       {"", "14", "tomorrow 2", "13pm", "24:00", "2:5pm", "30 feb", "5 jan 27", "next week", "14:00 15:00",
        "14:00 CET", "tu 10:00", "+1", "2027-01-05T14:00 15:00"}) {
    EXPECT_THAT(in_berlin(text), testing::HasSubstr("is not a time")) << text;
  }
  EXPECT_THAT(in_berlin("in"), testing::HasSubstr("is not a duration"));
}

TEST(TypedTime, AClockChangeAsksForTheOffset) {
  EXPECT_EQ(in_berlin("2027-03-28 02:30"),
            "02:30 on 2027-03-28 does not exist in Europe/Berlin, as the clocks go forward; "
            "write 2027-03-28T02:30:00+01:00 or 2027-03-28T02:30:00+02:00");
  EXPECT_EQ(in_berlin("tomorrow 2:30am", "2027-10-30T12:00Z"),
            "02:30 on 2027-10-31 happens twice in Europe/Berlin, as the clocks go back; "
            "write 2027-10-31T02:30:00+02:00 or 2027-10-31T02:30:00+01:00");
  EXPECT_EQ(in_berlin("tomorrow 2:30am +01:00", "2027-10-30T12:00Z"), "2027-10-31T02:30:00+01:00");
  EXPECT_EQ(in_berlin("2:30", "2027-10-31T12:00Z"), "2027-11-01T02:30:00+01:00");
}

}  // namespace
}  // namespace berth
