#include <gtest/gtest.h>

#include <limits>
#include <stdexcept>

#include "base/core/encoding.h"
#include "base/core/money.h"
#include "base/core/text.h"
#include "base/core/time.h"
#include "base/core/unicode.h"

namespace berth {
namespace {

TEST(Time, ReadsTheSpellingsThatClientsSend) {
  for (const char* text : {"2027-01-01T11:30:00Z", "2027-01-01T11:30:00.000Z", "2027-01-01T11:30:00.123456Z",
                           "2027-01-01 11:30", "2027-01-01T12:30:00+01:00", "2027-01-01T06:00:00-0530"}) {
    EXPECT_EQ(format_time(parse_time(text).value()), "2027-01-01T11:30:00Z") << text;
  }
  EXPECT_EQ(format_time(parse_time("2028-02-29").value()), "2028-02-29T00:00:00Z");
  EXPECT_EQ(format_time(Time{} - Duration{1}), "1969-12-31T23:59:59Z");
  EXPECT_EQ(format_time(std::chrono::sys_days{std::chrono::year{987} / 6 / 5}), "0987-06-05T00:00:00Z");
}

TEST(Time, RefusesWhatIsNotATime) {
  for (const char* text : {"", "2027-02-29", "2027-1-1", "2027-01-01T24:00:00Z", "1969-12-31", "tomorrow",
                           "2027-01-01T11:30:00Zx", "2027-01-01T11:30:00.Z", "9999-12-31T23:00:00-05:00"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST(Duration, ReadsAndWritesJoinedUnits) {
  EXPECT_EQ(parse_duration("1h30m").value(), 90 * kMinute);
  EXPECT_EQ(parse_duration("2w").value(), 14 * kDay);
  EXPECT_EQ(format_duration(parse_duration("26h61s").value()), "1d2h1m1s");
  EXPECT_EQ(format_duration(Duration{0}), "0s");
  EXPECT_EQ(parse_duration("1 hour 30 min").value(), 90 * kMinute);
  for (const char* text :
       {"", "5", "h", "2 months", "1 2h", "-1h", "1.5h", "99999999999999999999d", "36501d"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Money, IsExactToAMillionth) {
  EXPECT_EQ(parse_money("55.04").value().micros, 55'040'000);
  EXPECT_EQ(format_money(Money{125}), "0.000125");
  EXPECT_EQ(format_money(Money{-9'000'000}), "-9.00");
  for (const char* text : {"", ".", "-1", "1e3", "1,000", "0.0000001", "1.2.3", "1000000000000"}) {
    EXPECT_FALSE(parse_money(text)) << text;
  }
}

TEST(Money, RoundsHalvesAwayFromZero) {
  EXPECT_EQ(Money{5}.scaled(1, 2).micros, 3);
  EXPECT_EQ(Money{-5}.scaled(1, 2).micros, -3);
  EXPECT_EQ(Money{4}.scaled(1, 3).micros, 1);
}

TEST(Money, NeverWrapsRound) {
  const Money most{std::numeric_limits<std::int64_t>::max()};
  EXPECT_EQ(most - Money{1} + Money{1}, most);
  EXPECT_THROW((void)(most + Money{1}), std::logic_error);
  EXPECT_THROW((void)(-most - Money{2}), std::logic_error);
  EXPECT_THROW((void)most.scaled(2, 1), std::logic_error);
}

TEST(Text, ARealNumberIsTheWholeTextAndFinite) {
  EXPECT_EQ(parse_real("2.5"), 2.5);
  EXPECT_EQ(parse_real("-1e-3"), -0.001);
  for (const char* text : {"", " 1", "+1", "1,5", "2.5x", "0x10", "inf", "nan", "1e999"})
    EXPECT_EQ(parse_real(text), std::nullopt) << text;
}

TEST(Text, KnowsWellFormedUtf8) {
  EXPECT_TRUE(is_utf8("a\xc3\xa9\xe2\x82\xac\xf0\x9f\x9a\x80"));
  for (const char* text :
       {"\xc0\xaf", "\xe2\x82", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe0\x80\xaf", "\x80"}) {
    EXPECT_FALSE(is_utf8(text)) << quote(text);
  }
}

TEST(Text, CountsTheColumnsOfATerminal) {
  EXPECT_EQ(display_width("e\u0301名🚀"), 5U);
}

TEST(Text, IsDecodedOrRefused) {
  EXPECT_EQ(decode_text("\xDC"
                        "bersicht der Knoten \x80\r\n")
                .value(),
            "Übersicht der Knoten €\n");
  EXPECT_FALSE(decode_text(std::string_view("\x1F\x8B\x08\0\0\0\0\0", 8)));
  EXPECT_EQ(decode_text("n1,8\xD7H100\r").value(), "n1,8×H100\n") << "Latin-1 with no words to go by";
  const std::string prose =
      "# These are the nodes of the cluster that is in the new hall, and the driver for them is in ü\n";
  EXPECT_EQ(decode_text(prose).value(), prose) << "UTF-8 whose words are those of a Latin-1 language";
  EXPECT_EQ(decode_text("").value(), "");
}

TEST(Text, IsRefusedIfItWasCutShort) {
  const std::string_view utf16(
      "\xFF\xFEr\0a\0"
      "c\0k\0",
      10);
  EXPECT_EQ(decode_text(utf16).value(), "rack");
  EXPECT_FALSE(decode_text(utf16.substr(0, 9)));
}

TEST(Text, KeepsEveryLetterOfLatin1) {
  EXPECT_EQ(decode_text("caf\xE9").value(), "café") << "its last byte could begin a UTF-8 character";
  EXPECT_EQ(decode_text("\xEF\xBB\xBF[default]\n; Cl\xE9s\n").value(), "[default]\n; Clés\n");
}

TEST(Text, QuotesInputSafely) {
  EXPECT_EQ(quote("a\x1b\xff"), "'a\\x1b\\xff'");
  EXPECT_EQ(quote(std::string(500, 'x')), "'" + std::string(100, 'x') + "...'");
}

TEST(Text, SuggestsOnlyCloseWords) {
  EXPECT_EQ(closest_match("Spairs", {"sells", "spares"}), "spares");
  EXPECT_EQ(closest_match("colour", {"sells", "spares"}), std::nullopt);
}

}  // namespace
}  // namespace berth
