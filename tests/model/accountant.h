#pragma once

#include <map>
#include <string>

#include "model/books.h"

namespace berth::model {

// Works out each account's bill from the price list and the records, second by second, without the
// ledger's meters. It needs a fleet whose one price is kPrice.
class Accountant {
 public:
  explicit Accountant(const Policy& policy) : policy_(policy) {}

  // Nothing changed during this time.
  void pass(const Books& books, Duration time);

  // Called with the books as they were before the command.
  void note_success(const Books& books, Time now, const Command& command, const Answer& answer);

  void note_change(const Reservation* before, const Reservation& after, Time now);
  void note_charge(const Charge& charge) { charged_[charge.account] += charge.amount; }

  // What was charged, and what is accruing, come to what is owed, to the millionth.
  void require_balance(const State& state) const;

  // What has been committed for the account.
  Money charged(const std::string& account) const;

 private:
  Policy policy_;
  std::map<std::string, Money> owed_;
  std::map<std::string, Money> charged_;
};

}  // namespace berth::model
