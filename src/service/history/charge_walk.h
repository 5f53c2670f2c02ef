#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "service/writer/work.h"

namespace berth::service {

// So that passing over other months is bounded too.
inline constexpr ledger::Serial kChargeSerialsPerRead = 4096;

struct ChargeScope {
  std::string account;  // empty for all
  Span starting_in{Time{}, kForever};
  ledger::Serial after = 0;  // stored charges up to this one are known to start earlier
};

// Reads the stored charges, and then walks the live records for what they are accruing. A meter may be closed
// into a stored charge between two steps, so each step of the walk first reads what is newly stored, and
// leaves out the charges of records that it has passed.
class ChargeWalk {
 public:
  explicit ChargeWalk(ChargeScope scope) : scope_(std::move(scope)), read_through_(scope_.after) {}

  bool is_done() const { return as_of_ != kForever && accounts_.empty(); }

  // Once it is done, every second up to this time has been given exactly once.
  Time as_of() const { return as_of_; }

  // One short step. Charges that were stored without their GPUs get them, where those can still be told.
  std::vector<ledger::Charge> next(Work& work);

 private:
  std::vector<ledger::Charge> next_stored(Work& work);
  void add_accruing(const ledger::State& state, std::vector<ledger::Charge>& charges);
  int recall_gpus(Work& work, const ledger::Charge& charge);

  ChargeScope scope_;
  ledger::Serial read_through_;
  Time as_of_ = kForever;                // when the walk of live records began
  std::set<std::string> accounts_;       // still to be walked
  ledger::Serial walked_through_ = 0;    // in the first of them
  std::map<std::string, int> pod_gpus_;  // by reservation
};

}  // namespace berth::service
