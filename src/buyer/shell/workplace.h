#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/instances.h"
#include "api/reservations.h"
#include "base/core/time_zone.h"
#include "berth/client.h"
#include "buyer/shell/ssh_keys.h"

// Which of an account's bookings and machines on a Berth server a user means to work in.
namespace berth::buyer {

// What an account holds now.
struct Belongings {
  std::string account_id;
  Time now{};  // the server's, from before the lists were read
  std::vector<api::Reservation> bookings;
  std::vector<api::Instance> machines;  // with those that ended lately
  // The caller. Empty for a viewer, who has nothing, and for the key of an account that has no people: for
  // both, all of it counts as theirs.
  std::string user;
  bool is_viewer = false;
  bool oversees = false;  // the caller is an operator or an auditor, and could ask for other accounts' too

  bool is_mine(const api::Instance& machine) const { return user.empty() || machine.user == user; }

  // What another account shares is everyone's.
  bool is_mine(const api::Reservation& booking) const {
    return user.empty() || booking.user == user || booking.account_id != account_id;
  }

  static client::Outcome<Belongings> read(const client::Client& client);
};

bool is_ended(const api::Instance& machine);

// The booking that a machine is in, or if it is stopped will go back to. Empty for none.
std::string booking_of(const api::Instance& machine);

// As a sentence, if the machine was ended because its node failed.
std::optional<std::string> describe_loss(const api::Instance& machine);

// Why a stopped machine cannot go back to its booking, and what to do instead. Nothing if it can.
std::optional<std::string> describe_stranding(const api::Instance& machine, const Belongings& held);

// How to use a booking that has no node for a machine, since it is in Slurm. Nothing if that is not so.
std::optional<std::string> describe_batch_use(const api::Reservation& booking);

// A machine to log in to, or else a booking to launch one into.
struct Workplace {
  const api::Instance* machine = nullptr;
  const api::Reservation* booking = nullptr;
  const SshKey* key = nullptr;  // null if the machine's key is not known
};

// People who share a user are told apart by the keys that their machines were launched with.
class WorkplaceFinder {
 public:
  // `held` and `keys` must outlive it and what it finds. `options` end each `berth ssh ID` that it suggests.
  static client::Outcome<WorkplaceFinder> open(const client::Client& client, const Belongings& held,
                                               const std::vector<SshKey>& keys, TimeZone zone,
                                               std::string options);

  // `id` names a booking or a machine, or is empty. The error says what to do instead.
  Result<Workplace> find(const std::string& id) const;

 private:
  struct Lock {
    std::string key_name;
    const SshKey* mine = nullptr;
    bool is_anothers = false;
  };

  WorkplaceFinder(const Belongings& held, const SshKey& key, TimeZone zone, std::string options)
      : held_(&held), best_key_(&key), zone_(std::move(zone)), options_(std::move(options)) {}

  Lock lock_of(const api::Instance& machine) const;
  std::vector<Workplace> machines_in(const api::Reservation* booking) const;
  Result<Workplace> named_machine(const api::Instance& machine) const;
  Result<Workplace> named_booking(const api::Reservation& booking) const;
  Result<Workplace> unnamed() const;
  Result<Workplace> only_one(const std::vector<Workplace>& candidates) const;

  const Belongings* held_;
  const SshKey* best_key_;
  TimeZone zone_;
  std::string options_;
  std::map<std::string, Lock> locks_;  // by the machine's id
};

}  // namespace berth::buyer
