#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "model/stored_records.h"

namespace berth::model {

// Works out each account's bill from the price list and the records, second by second, without the
// ledger's meters. It needs a fleet whose one price is kPrice.
class Accountant {
 public:
  using Rounded = std::set<std::tuple<Serial, ChargeKind, Money, std::string>>;

  explicit Accountant(const Policy& policy) : policy_(policy) {}

  // Nothing changed during this time.
  void pass(const StoredRecords& stored, Duration time);

  // Called with the stored records as they were before the command.
  void note_success(const StoredRecords& stored, Time now, const Command& command, const Answer& answer);

  void note_change(const Reservation* before, const Reservation& after, Time now);
  void note_charge(const Charge& charge);

  // A fee or a refund that the BookingClerk has found right.
  void note_owed(const std::string& account, Money amount) { owed_[account] += amount.micros; }

  // What was charged, and what is accruing, come to what is owed, to a millionth for each rounded total.
  void require_balance(const State& state) const;

  // What has been committed for the account.
  Money charged(const std::string& account) const;

 private:
  void pay(const std::string& account, long double amount, const std::vector<Payee>& lenders);

  Policy policy_;
  Time now_{};                               // known once there is a reservation
  std::map<std::string, long double> owed_;  // in millionths
  std::map<std::string, Rounded> rounded_;
  std::map<std::string, Money> charged_;
};

}  // namespace berth::model
