#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/os/file.h"
#include "buyer/orders/claims.h"
#include "buyer/orders/order.h"
#include "store/sql/connection.h"

namespace berth::buyer {

// A change that `berth keep` has sent, which the provider's reads may not show yet.
struct TargetChange {
  std::string token;
  std::string instance_type;
  bool targeted = false;
  std::string region;
  std::string zone;
  std::string reservation_id;  // empty for a creation, until it is confirmed
  int count = 0;               // what the reservation holds afterwards; 0 cancels it
  Time sent{};                 // by this machine's clock
  bool confirmed = false;
  bool pending = false;  // a creation that was accepted, and not yet active

  static constexpr std::array kAddedLater{"pending"};
};

struct TargetRecord {
  std::vector<std::string> regions;  // where it may hold something
  std::vector<TargetChange> changes;
};

// How a reservation's slots were used at one time.
struct UsageSample {
  Time time{};
  int needed = 0;  // in use, or with an instance that should have been in them
  int surplus = 0;
};

// What this user's buying commands must remember, in one SQLite file that processes share. Every change is
// durable when its call returns.
class Journal {
 public:
  static constexpr int kFormat = 2;  // the newest

  // berth/ under XDG_STATE_HOME, or else under ~/.local/state.
  static Result<std::string> default_folder();

  // Creates it if need be. Refuses a newer format.
  static Result<Journal> open(const std::string& folder);

  // Whoever holds the lock of a name is the only one acting for it; a process that dies lets go.
  // Nothing if another process still has it when `timeout` runs out.
  Result<std::optional<os::LockFile>> lock(const std::string& name, std::chrono::milliseconds timeout) const;

  Result<std::vector<Order>> orders();
  Result<std::optional<Order>> find(const std::string& name);

  // Does nothing if there is an order of that name.
  Result<> place(const Order& order);

  // Reads, changes and stores an order in one transaction. An error from `change` stores nothing.
  Result<Order> update(const std::string& name, const std::function<Result<>(Order&)>& change);

  // What orders other than `except` count on in an account.
  Result<Claims> claims(const std::string& account, const std::string& except, Time now);

  Result<TargetRecord> target(const std::string& account, const std::string& name);
  Result<> set_target(const std::string& account, const std::string& name, const TargetRecord& target);

  // Adds a sample of each reservation, and forgets those of the account from before `forget_before`.
  Result<> add_samples(const std::string& account, const std::map<std::string, UsageSample>& by_reservation,
                       Time forget_before);

  // Newest first.
  Result<std::vector<UsageSample>> samples(const std::string& account, const std::string& reservation_id);

 private:
  Journal(std::string folder, std::unique_ptr<sql::Connection> database)
      : folder_(std::move(folder)), database_(std::move(database)) {}

  Result<> prepare();
  Result<> raise_format_for(const Order& order);
  Result<> in_transaction(const std::function<Result<>()>& work);
  Result<Order> read_order(std::string_view name, std::string_view record) const;
  tl::unexpected<Error> damaged(std::string_view name, const Error& cause) const;

  std::string folder_;
  std::unique_ptr<sql::Connection> database_;
};

}  // namespace berth::buyer
