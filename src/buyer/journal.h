#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/os/file.h"
#include "buyer/claims.h"
#include "buyer/order.h"
#include "store/sql/connection.h"

namespace berth::buyer {

// A change that `berth keep` has sent, which the seller's reads may not show yet.
struct KeepChange {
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
};

struct KeepRecord {
  std::vector<std::string> regions;  // where it may hold something
  std::vector<KeepChange> changes;
};

// One look at a reservation's slots.
struct Sighting {
  Time time{};
  int needed = 0;  // in use, or with an instance that should have been in them
  int surplus = 0;
};

// What this user's buying commands must remember, in one SQLite file that processes share. Every change is
// durable when its call returns.
class Journal {
 public:
  static constexpr int kFormat = 1;

  // berth/ under XDG_STATE_HOME, or else under ~/.local/state.
  static Result<std::string> default_folder();

  // Creates it if need be. Refuses a newer format.
  static Result<Journal> open(const std::string& folder);

  // Whoever holds the lock of a name is the only one acting for it; a process that dies lets go.
  // Nothing if another process still has it when `patience` runs out.
  Result<std::optional<os::LockFile>> lock(const std::string& name, std::chrono::milliseconds patience) const;

  Result<std::vector<Order>> orders();
  Result<std::optional<Order>> find(const std::string& name);

  // Does nothing if there is an order of that name.
  Result<> place(const Order& order);

  // Reads, changes and stores an order in one transaction. An error from `change` stores nothing.
  Result<Order> update(const std::string& name, const std::function<Result<>(Order&)>& change);

  // What orders other than `except` count on in an account.
  Result<Claims> claims(const std::string& account, const std::string& except, Time now);

  Result<KeepRecord> keep(const std::string& account, const std::string& name);
  Result<> set_keep(const std::string& account, const std::string& name, const KeepRecord& keep);

  // Adds a sighting of each reservation, and forgets those of the account from before `forget_before`.
  Result<> add_sightings(const std::string& account, const std::map<std::string, Sighting>& by_reservation,
                         Time forget_before);

  // Newest first.
  Result<std::vector<Sighting>> sightings(const std::string& account, const std::string& reservation_id);

 private:
  Journal(std::string folder, std::unique_ptr<sql::Connection> database)
      : folder_(std::move(folder)), database_(std::move(database)) {}

  Result<> prepare();
  Result<> in_transaction(const std::function<Result<>()>& work);
  Result<Order> read_order(std::string_view name, std::string_view record) const;
  tl::unexpected<Error> damaged(std::string_view name, const Error& cause) const;

  std::string folder_;
  std::unique_ptr<sql::Connection> database_;
};

}  // namespace berth::buyer
