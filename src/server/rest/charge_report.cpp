#include "server/rest/charge_report.h"

#include <set>

#include "base/core/text.h"
#include "ledger/billing/billing.h"

namespace berth::server::rest {
namespace {

// So that passing over other months is bounded too.
constexpr ledger::Serial kSerialsPerRead = 4096;

// Reads the stored charges, and then walks the live records for what they are accruing. A meter may be closed
// into a stored charge between two turns, so each turn of the walk first reads what is newly stored, and
// leaves out the charges of records that it has passed.
class ChargeWalk {
 public:
  explicit ChargeWalk(ChargeScope scope) : scope_(std::move(scope)) {}

  bool is_done() const { return as_of_ != kForever && accounts_.empty(); }
  Time as_of() const { return as_of_; }

  std::vector<ledger::Charge> next(Work& work) {
    std::vector<ledger::Charge> charges;
    if (read_through_ < work.state().counters().last_serial) charges = next_stored(work);
    if (read_through_ == work.state().counters().last_serial) add_accruing(work.state(), charges);
    return charges;
  }

 private:
  std::vector<ledger::Charge> next_stored(Work& work) {
    const ledger::Serial through =
        std::min(read_through_ + kSerialsPerRead, work.state().counters().last_serial);
    std::vector<ledger::Charge> charges =
        work.charges({scope_.account, read_through_, kStoredRowsPerRead, through}, scope_.starting_in);
    read_through_ = charges.size() == kStoredRowsPerRead ? charges.back().serial : through;
    if (accounts_.empty()) return charges;
    std::erase_if(charges, [&](const ledger::Charge& charge) {
      return std::tie(charge.account, charge.source) <= std::tie(*accounts_.begin(), walked_through_);
    });
    return charges;
  }

  void add_accruing(const ledger::State& state, std::vector<ledger::Charge>& charges) {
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

  ChargeScope scope_;
  ledger::Serial read_through_ = 0;
  Time as_of_ = kForever;              // when the walk of live records began
  std::set<std::string> accounts_;     // still to be walked
  ledger::Serial walked_through_ = 0;  // in the first of them
};

}  // namespace

ApiResult<Time> scan_charges(Reader& reader, const ChargeScope& scope,
                             const std::function<bool(const BilledCharge&)>& consume) {
  ChargeWalk walk(scope);
  const auto produce = [&](Work& work, Turn<BilledCharge>& turn) -> ApiResult<> {
    while (!walk.is_done() && turn.has_time()) {
      for (ledger::Charge& charge : walk.next(work)) {
        const std::string& name = work.state().get<ledger::Account>(charge.account).name;
        turn.give({std::move(charge), name});
      }
    }
    return {};
  };
  BERTH_TRY(reader.scan<BilledCharge>(produce, consume));
  return walk.as_of();
}

ApiResult<Span> chosen_month(const std::string& month) {
  const Result<Time> start = parse_time(month + "-01");
  if (month.size() == 7 && start) return ledger::month_of(*start);
  return invalid(fmt::format("month must be like 2027-01, not {}.", quote(month)));
}

ApiResult<ChargeScope> chosen_scope(const Exchange& exchange, Reader& reader, const AccountChoice& whose,
                                    const std::optional<std::string>& month) {
  ChargeScope scope;
  scope.account = BERTH_TRY(chosen_account(exchange, reader, whose));
  if (month) scope.starting_in = BERTH_TRY(chosen_month(*month));
  return scope;
}

}  // namespace berth::server::rest
