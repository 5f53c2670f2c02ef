#pragma once

// Decides where machines that are launched or started may run.

#include <vector>

#include "ledger/model/refusal.h"
#include "ledger/placement/packer.h"

namespace berth::ledger {

struct Vacancy {
  const IslandState* island = nullptr;
  const Reservation* reservation = nullptr;  // null for on-demand and spot
  HostNumber host = 0;
};

// Whether the market, the preference and the target go together. Gives the target, or null if there is none.
Decision<const Reservation*> check_target(const State& state, const Instance& model);

// From `least` to `most` vacancies for instances like the model, all in one zone: its own, if it names one.
// Holds that had to move for them have moved.
Decision<std::vector<Vacancy>> find_vacancies(Transaction& tx, const Instance& model, int least, int most);

// Gives the draft its tenure, and its node if one is free.
void fill_vacancy(Transaction& tx, Instance& draft, const Vacancy& vacancy);

}  // namespace berth::ledger
