#pragma once

#include <deque>
#include <memory>
#include <string>

#include "server/api/route.h"

namespace berth::server::api {

// A reply's body, in pieces, so that no turn copies all of it.
class LongText {
 public:
  void append(std::string_view text);
  std::size_t size() const { return size_; }

  // Moves one more piece to `whole`. False once none is left.
  bool move_piece_to(std::string& whole);

 private:
  std::deque<std::string> pieces_;
  std::size_t size_ = 0;
};

// Something worked out from charges: stored ones, and then those still accruing. It runs on the writer,
// and the state may change between any two calls.
class ChargeReport {
 public:
  struct Scope {
    std::string account;  // empty for all
    Span starting_in{Time{}, kForever};
    std::string content_type = "application/json";
  };

  ChargeReport() = default;
  ChargeReport(const ChargeReport&) = delete;
  ChargeReport& operator=(const ChargeReport&) = delete;
  virtual ~ChargeReport() = default;

  virtual ApiResult<Scope> begin(const Exchange& exchange, const ledger::State& state, LongText& body) = 0;
  virtual ApiResult<> add(const ledger::State& state, const ledger::Charge& charge, LongText& body) = 0;

  // Does one small step of what remains after the last charge, and says whether more does.
  virtual bool conclude(Work& work, Time as_of, LongText& body) = 0;
};

// Works in short turns, so that years of charges never hold up a sale. Every second up to `as_of` is counted
// exactly once.
void answer_with(const ExchangePtr& exchange, std::unique_ptr<ChargeReport> report);

// The calendar month, in UTC, that a time falls in.
Span month_of(Time time);

// From the field `month`.
ApiResult<Span> chosen_month(const Input& in);

// From the fields `month`, `account` and `all_accounts`.
ApiResult<ChargeReport::Scope> chosen_scope(const Exchange& exchange, const ledger::State& state);

// Whether it pays for time ahead, or gives such a payment back.
bool is_fee_or_refund(ledger::ChargeKind kind);

bool is_of_running_pod(const ledger::Charge& charge);

// The bill as CSV, with the columns of the FinOps Open Cost and Usage Specification.
std::unique_ptr<ChargeReport> focus_report();

}  // namespace berth::server::api
