#include "service/history/charge_walk.h"

#include <algorithm>
#include <tuple>

#include "ledger/billing/billing.h"
#include "ledger/reports/bill.h"
#include "ledger/reports/gpu_census.h"

namespace berth::service {
namespace {

constexpr std::size_t kChargesPerRead = 100;

}  // namespace

std::vector<ledger::Charge> ChargeWalk::next(Work& work) {
  std::vector<ledger::Charge> charges;
  if (read_through_ < work.state().counters().last_serial) charges = next_stored(work);
  if (read_through_ == work.state().counters().last_serial) add_accruing(work.state(), charges);
  for (ledger::Charge& charge : charges) {
    if (charge.gpus == 0) charge.gpus = recall_gpus(work, charge);
  }
  return charges;
}

std::vector<ledger::Charge> ChargeWalk::next_stored(Work& work) {
  const ledger::Serial through =
      std::min(read_through_ + kChargeSerialsPerRead, work.state().counters().last_serial);
  std::vector<ledger::Charge> charges =
      work.charges({scope_.account, read_through_, kChargesPerRead, through}, scope_.starting_in);
  read_through_ = charges.size() == kChargesPerRead ? charges.back().serial : through;
  if (accounts_.empty()) return charges;
  std::erase_if(charges, [&](const ledger::Charge& charge) {
    return std::tie(charge.account, charge.source) <= std::tie(*accounts_.begin(), walked_through_);
  });
  return charges;
}

void ChargeWalk::add_accruing(const ledger::State& state, std::vector<ledger::Charge>& charges) {
  if (as_of_ == kForever) {
    as_of_ = state.now();
    accounts_ = {scope_.account};
    if (scope_.account.empty()) {
      for (const auto& [id, account] : state.all<ledger::Account>()) accounts_.insert(id);
    }
  }
  walked_through_ = accrue_next(state, *accounts_.begin(), walked_through_, scope_.starting_in, charges);
  if (walked_through_ == 0) accounts_.erase(accounts_.begin());
}

int ChargeWalk::recall_gpus(Work& work, const ledger::Charge& charge) {
  if (charge.part.gpus > 0) return charge.part.gpus;
  if (!ledger::is_of_unplaced_pod(charge)) return ledger::gpus_of_any(work.state(), charge.instance_type);
  if (charge.reservation_id.empty()) return 0;
  const auto [known, is_new] = pod_gpus_.try_emplace(charge.reservation_id, 0);
  if (!is_new) return known->second;
  const auto* live = work.state().find<ledger::Reservation>(charge.reservation_id);
  const auto reservation = live != nullptr ? *live : work.past_reservation(charge.reservation_id);
  if (reservation && reservation->form() == Form::pods) known->second = reservation->pods().shape.gpus;
  return known->second;
}

}  // namespace berth::service
