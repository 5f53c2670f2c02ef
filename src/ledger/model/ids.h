#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace berth::ledger {

// Counts up across everything that the ledger creates, so it orders records by age.
using Serial = std::uint64_t;

// Names a record of the kind R, or none if it is empty. Any text can become one, since that is how ids
// arrive, but the compiler refuses to take one kind for another or to compare the two.
template <typename R>
class Id : public std::string {
 public:
  Id() = default;
  Id(std::string text) : std::string(std::move(text)) {}  // NOLINT(google-explicit-constructor)
  Id(const char* text) : std::string(text) {}             // NOLINT(google-explicit-constructor)
  template <typename Other>
  Id(const Id<Other>&) = delete;

  const std::string& text() const { return *this; }
};

template <typename One, typename Other>
  requires(!std::is_same_v<One, Other>)
bool operator==(const Id<One>&, const Id<Other>&) = delete;

using AccountId = Id<struct Account>;          // twelve digits
using ReservationId = Id<struct Reservation>;  // cr- for capacity reservations and blocks, sub- or pr-
using RequestId = Id<struct WaitingRequest>;   // cr-, which the block that fills it inherits
using InstanceId = Id<struct Instance>;        // i-
using MaintenanceId = Id<struct Maintenance>;  // mw-
using PodSlotId = Id<struct PodSlot>;          // slot-
using BudgetId = Id<struct Budget>;            // an account's id, and for a user "/" and their name
using NodeName = Id<struct Node>;
using ClusterName = Id<struct Cluster>;

}  // namespace berth::ledger
