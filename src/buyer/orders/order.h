#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "buyer/planner/plan.h"

namespace berth::buyer {

// One step of the plan that an order is carrying out.
//
//   planned -> sent -> pending -> held -> released
//                |        `-> failed
//                `-> planned, only once it is certain that nothing was bought
//
// `sent` is durable before the request leaves, so money can have moved only for a purchase that the journal
// shows as sent or later. While one is `sent`, its order buys nothing.
struct Purchase {
  enum class State : std::uint8_t { planned, sent, pending, held, failed, released };

  PlanStep step;
  State state = State::planned;
  std::string token;         // its tag, and a reservation's client token
  Time sent{};               // by this machine's clock
  int earlier_failures = 0;  // of the same extension, which its history also lists

  bool is_live() const { return state == State::pending || state == State::held; }
};

struct Order {
  enum class Ending : std::uint8_t { none, cancelled, expired };
  enum class State : std::uint8_t {
    open,
    partial,  // some purchases of its plan are made
    payment_pending,
    filled,
    unknown,     // a purchase was sent, and has been neither found nor refused
    cancelling,  // a reservation is still to be released
    cancelled,
    expired,
  };

  std::string name;
  std::string account;
  Need need;
  Time placed{};
  int pieces = 0;  // how many live purchases fill it; 0 until there is a plan
  std::vector<Purchase> purchases;
  Ending ending = Ending::none;
  std::string announced;       // the last state that its owner was told of
  bool search_failed = false;  // in its last pass, somewhere

  State state() const;
  bool is_over() const;  // filled, cancelled or expired

  // Whether it has paid for anything, or may have.
  bool has_bought() const;
  Money spent() const;  // with what it will be billed for slots that another account pays for when idle
  std::vector<std::string> reservation_ids() const;  // of what it holds

  Purchase* find(std::string_view token);

  // Forgets a plan for which nothing was bought.
  void drop_idle_plan();
};

// The names that are printed, and that the journal stores.
std::span<const std::string> json_names(Purchase::State state);
std::span<const std::string> json_names(Order::Ending ending);

std::string_view to_string(Purchase::State state);
std::string_view to_string(Order::State state);

// The names of orders and keeps go into tags, filters and file names.
Result<> check_name(std::string_view name);

// A tag that the provider refuses would fail every purchase, and one of Berth's own could make it buy twice.
Result<> check_tags(const client::Tags& tags);

}  // namespace berth::buyer
