#include "base/json/codec.h"

#include <gtest/gtest.h>

namespace berth::json {
namespace {

BERTH_ENUM(Phase, running, shutting_down, default_)

struct Part {
  Phase phase{};
  int count = 7;
};
BERTH_FIELDS(Part, phase, count)

struct Whole {
  bool operator_ = false;
  std::vector<Part> parts;
  std::optional<Time> end;
  Omittable<std::optional<int>> limit;
};
BERTH_FIELDS(Whole, operator_, parts, end, limit)

template <typename T>
std::string round_trip(std::string_view text) {
  const Result<T> value = decode<T>(parse(text).value());
  return value ? compact(encode(*value)) : value.error().message;
}

TEST(Codec, KeepsLeftOutNullAndGivenApart) {
  for (const std::string limit : {"", R"(,"limit":null)", R"(,"limit":3)"}) {
    const std::string text =
        R"({"operator":true,"parts":[{"phase":"shutting-down","count":1}],"end":null)" + limit + "}";
    EXPECT_EQ(round_trip<Whole>(text), text);
  }
}

TEST(Codec, IgnoresAnUnknownMember) {
  EXPECT_EQ(round_trip<Part>(R"({"new":1,"count":2,"phase":"default"})"), R"({"phase":"default","count":2})");
}

TEST(Codec, NamesAMissingOrMistypedMember) {
  EXPECT_EQ(round_trip<Whole>(R"({"operator":true,"parts":[]})"), "the field 'end' is missing");
  EXPECT_EQ(round_trip<Whole>(R"({"operator":true,"parts":[{"phase":"running","count":4294967296}]})"),
            "the field 'parts[0].count' is not a whole number");
  EXPECT_EQ(round_trip<Part>(R"({"phase":"shutting_down"})"),
            "the field 'phase' is not one of running, shutting-down, default");
}

TEST(Codec, ReadsSumsTooLargeForOneAmount) {
  for (const char* text :
       {R"("0.00")", R"("-0.000001")", R"("999999999999.50")", R"("-12000000000000034.25")"})
    EXPECT_EQ(round_trip<MoneySum>(text), text);
  for (const char* text : {R"("")", R"("--1000000000000.00")", R"("x000000000000")", "5"})
    EXPECT_EQ(round_trip<MoneySum>(text), "the document is not an amount of money") << text;
}

}  // namespace
}  // namespace berth::json
