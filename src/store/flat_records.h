#pragma once

// Three records as formats 1 and 2 stored them, when one struct served every form and every use. Never
// change these.

#include "ledger/model/records.h"

namespace berth::store {

struct FlatReservation {
  ledger::Reservation common;
  Form form{};
  ledger::CapacityOptions options;
  bool tied_to_island = false;
  std::set<ledger::AccountId> shared_with;
  ledger::PodTerms pods;
  std::vector<ledger::Period> periods;
  std::vector<ledger::Instalment> instalments;
  ledger::Review review;
  ledger::Hourly hourly;
};

struct FlatInstance {
  ledger::Instance common;
  ledger::Role role{};
  ledger::Machine machine;
  ledger::Host host;
};

struct FlatNode {
  ledger::Node common;
  std::string occupant;
};

ledger::Reservation upgrade(FlatReservation flat);
ledger::Instance upgrade(FlatInstance flat);
ledger::Node upgrade(FlatNode flat);

}  // namespace berth::store
