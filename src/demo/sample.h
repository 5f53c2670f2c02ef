#pragma once

// The sample fleet, and what its teams have done with it. Times count from the start of today in UTC, so
// every run is the same but for its dates.

#include <span>
#include <string_view>

#include "api/common.h"
#include "base/core/time.h"

namespace berth::demo {

constexpr Duration day(int days, int hour = 0) {
  return days * kDay + hour * kHour;
}

// Longer ago than any month lasts, so that there is always a statement.
inline constexpr Duration kOpening = day(-35);

// A working hour, whatever the real one is.
inline constexpr Duration kPresent = day(0, 10);

// Whatever starts later than this is booked then.
inline constexpr Duration kPlanning = day(-3, 9);

// But what starts this late is booked at present, so that the bill has fees even on a month's first day.
inline constexpr Duration kFarAhead = day(14);

inline constexpr std::string_view kRegion = "us-east-1";

// People go by "TEAM/USER".
inline constexpr std::string_view kOperator = "operator";
inline constexpr std::string_view kNewcomer = "vision/researcher";

struct Team {
  std::string_view name;
  int dollars_a_month = 0;
  int gpu_hours_a_week_each = 0;  // 0 is no allowance
};

struct Person {
  std::string_view who;
  api::Role role = api::Role::member;
  int gpu_hours_a_week = 0;  // 0 follows the team's
};

struct Pool {
  std::string_view instance_type;
  std::string_view zone;
};

struct Holding {
  api::Form form = api::Form::blocks;  // on_demand stands for spot work, which holds nothing
  std::string_view who;
  std::string_view name;
  Pool pool;
  int count = 0;
  int launched = 0;  // at its start
  Duration start{};
  Duration length{};  // of a block
  bool lends = false;
  std::string_view guest;  // whose team it is shared with, and who launches one machine into it
};

// A request on the wait list.
struct Wish {
  std::string_view who;
  std::string_view name;
  Pool pool;
  int count = 0;
  Duration asked{};
  Duration start{};
  Duration start_by{};
  Duration length{};
};

struct Breakdown {
  std::string_view node;
  std::string_view reason;
  Duration start{};
  Duration length{};
};

struct Upkeep {
  std::string_view island;
  std::string_view reason;
  int count = 0;
  Duration start{};
  Duration length{};
};

struct Sample {
  std::string_view fleet_file;
  std::span<const Team> teams;
  std::span<const Person> people;
  std::span<const Holding> holdings;
  std::span<const Wish> wishes;
  std::span<const Breakdown> breakdowns;
  std::span<const Upkeep> upkeep;
};

Sample sample();

}  // namespace berth::demo
