#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "buyer/journal.h"

namespace berth::buyer {

struct Holding {
  std::string id;
  std::string instance_type;
  std::string region;
  std::string zone;
  int count = 0;
  int in_use = 0;
  bool is_active = true;  // if not, its slots are paid for or soon will be, but cannot be relied on
  bool can_change = true;
  int committed = 0;

  int releasable() const { return can_change ? count - std::max(in_use, committed) : 0; }
};

// The reservations of one keep, and the only way in which they change.
//
// Each change is journalled before it is sent, and is safe to send again: a creation by its client token, the
// others because they name the count to end at. Until the provider's reads have caught up, the journal is
// believed over them, as they would otherwise have the same capacity reserved twice.
class Holdings {
 public:
  struct Terms {
    std::string name;
    std::string instance_type;
    bool targeted = false;
    bool dry_run = false;  // change nothing, and suppose that every change would succeed
  };

  Holdings(const Account& account, Journal& journal, Terms terms)
      : account_(account), journal_(journal), terms_(std::move(terms)) {}

  // Finishes what a crash left unfinished, then reads the holdings in `regions` and wherever an earlier run
  // left any. The inner failure is the provider's; the outer, one that waiting will not cure.
  Result<Outcome<>> load(const std::vector<std::string>& regions);

  const std::vector<Holding>& holdings() const { return holdings_; }

  // Active or not: what is on its way must not be asked for again.
  int count_in(const std::string& zone) const;

  // Why each reservation that carries the tag is not counted, or cannot be changed.
  const std::vector<std::string>& remarks() const { return remarks_; }

  // Adds `more` instances to a zone, or none.
  Result<Outcome<>> grow(const std::string& region, const std::string& zone, int more);

  // Brings a reservation down to `count`. Zero cancels it.
  Result<Outcome<>> shrink(const Holding& holding, int count);

 private:
  Outcome<> read_holdings(const std::vector<std::string>& regions);
  bool add_holding(const Reservation& reservation, const Usability& usability);
  Result<Outcome<>> make(TargetChange change);
  Result<Outcome<>> finish(std::size_t index, bool is_repeat);
  Outcome<> send(TargetChange& change) const;
  void apply(const TargetChange& change);
  Result<> save();

  const Account& account_;
  Journal& journal_;
  const Terms terms_;
  std::set<std::string> regions_;  // where it may hold something
  std::vector<TargetChange> changes_;
  std::vector<Holding> holdings_;
  std::vector<std::string> remarks_;
};

}  // namespace berth::buyer
