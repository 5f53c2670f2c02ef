#include "server/api/charge_report.h"

#include <chrono>
#include <set>

#include "core/text.h"
#include "ledger/billing.h"
#include "server/api/lookup.h"

namespace berth::server::api {
namespace {

// Charges differ a hundredfold in what they cost to read, by their tags, so a turn is measured in time.
constexpr std::chrono::milliseconds kTurn{2};
constexpr std::size_t kChargesPerStep = 48;
constexpr ledger::Serial kSerialsPerStep = 4096;  // so that passing over other months is bounded too
constexpr std::size_t kPieceBytes = 256 << 10;

// Reads the stored charges, walks the live records for what they are accruing, and concludes. A meter may be
// closed into a stored charge between two turns, so each turn of the walk first reads what is newly stored,
// and leaves out the charges of records that it has passed.
class Scan {
 public:
  Scan(ExchangePtr exchange, std::unique_ptr<ChargeReport> report)
      : exchange_(std::move(exchange)), report_(std::move(report)) {}

  static void queue_turn(const std::shared_ptr<Scan>& scan) {
    scan->exchange_->submit(
        [scan](Work& work) { return scan->take_turn(work); },
        [scan](const service::Reply& /*nothing*/) {
          if (scan->stage_ != Stage::done) return queue_turn(scan);
          scan->exchange_->reply({200, scan->scope_.content_type, std::move(scan->whole_)});
        });
  }

 private:
  enum class Stage : std::uint8_t { beginning, stored, accruing, concluding, joining, done };

  ApiResult<service::Reply> take_turn(Work& work) {
    const auto end = std::chrono::steady_clock::now() + kTurn;
    do {
      BERTH_TRY(step(work));
    } while (stage_ != Stage::done && std::chrono::steady_clock::now() < end);
    return service::Reply{};
  }

  ApiResult<> step(Work& work) {
    const ledger::State& state = work.state();
    switch (stage_) {
      case Stage::beginning:
        scope_ = BERTH_TRY(report_->begin(*exchange_, state, body_));
        stage_ = Stage::stored;
        break;
      case Stage::stored:
      case Stage::accruing:
        if (read_through_ < state.counters().last_serial) BERTH_TRY(read_stored(work));
        if (read_through_ == state.counters().last_serial) return read_accruing(state);
        break;
      case Stage::concluding:
        if (!report_->conclude(work, as_of_, body_)) stage_ = Stage::joining;
        break;
      default:
        if (!body_.move_piece_to(whole_)) stage_ = Stage::done;
    }
    return {};
  }

  ApiResult<> read_stored(Work& work) {
    const ledger::Serial through =
        std::min(read_through_ + kSerialsPerStep, work.state().counters().last_serial);
    const std::vector<ledger::Charge> charges =
        work.charges({scope_.account, read_through_, kChargesPerStep, through}, scope_.starting_in);
    read_through_ = charges.size() == kChargesPerStep ? charges.back().serial : through;
    for (const ledger::Charge& charge : charges) {
      const bool counted = stage_ == Stage::accruing && std::tie(charge.account, charge.source) <=
                                                            std::tie(*accounts_.begin(), walked_through_);
      if (!counted) BERTH_TRY(report_->add(work.state(), charge, body_));
    }
    return {};
  }

  ApiResult<> read_accruing(const ledger::State& state) {
    if (stage_ == Stage::stored) {
      stage_ = Stage::accruing;
      as_of_ = state.now();
      accounts_ = {scope_.account};
      if (scope_.account.empty()) {
        for (const auto& [id, account] : state.all<ledger::Account>()) accounts_.insert(id);
      }
    }
    std::vector<ledger::Charge> charges;
    walked_through_ = accrue_next(state, *accounts_.begin(), walked_through_, scope_.starting_in, charges);
    if (walked_through_ == 0) accounts_.erase(accounts_.begin());
    if (accounts_.empty()) stage_ = Stage::concluding;
    for (const ledger::Charge& charge : charges) BERTH_TRY(report_->add(state, charge, body_));
    return {};
  }

  ExchangePtr exchange_;
  std::unique_ptr<ChargeReport> report_;
  ChargeReport::Scope scope_;
  Stage stage_ = Stage::beginning;
  ledger::Serial read_through_ = 0;
  std::set<std::string> accounts_;     // still to be walked
  ledger::Serial walked_through_ = 0;  // in the first of them
  Time as_of_{};
  LongText body_;
  std::string whole_;
};

}  // namespace

void LongText::append(std::string_view text) {
  if (pieces_.empty() || pieces_.back().size() >= kPieceBytes) pieces_.emplace_back();
  pieces_.back() += text;
  size_ += text.size();
}

bool LongText::move_piece_to(std::string& whole) {
  if (pieces_.empty()) return false;
  whole.reserve(size_);
  whole += pieces_.front();
  pieces_.pop_front();
  return !pieces_.empty();
}

void answer_with(const ExchangePtr& exchange, std::unique_ptr<ChargeReport> report) {
  Scan::queue_turn(std::make_shared<Scan>(exchange, std::move(report)));
}

Span month_of(Time time) {
  using namespace std::chrono;
  const year_month_day date(floor<days>(time));
  const year_month month = date.year() / date.month();
  return {sys_days(month / 1), sys_days((month + months(1)) / 1)};
}

ApiResult<Span> chosen_month(const Input& in) {
  const std::string& month = in.text("month");
  const Result<Time> start = parse_time(month + "-01");
  if (month.size() == 7 && start) return month_of(*start);
  return invalid(fmt::format("month must be like 2027-01, not {}.", quote(month)));
}

ApiResult<ChargeReport::Scope> chosen_scope(const Exchange& exchange, const ledger::State& state) {
  ChargeReport::Scope scope;
  scope.account = BERTH_TRY(chosen_account(exchange, state));
  if (exchange.in.has("month")) scope.starting_in = BERTH_TRY(chosen_month(exchange.in));
  return scope;
}

bool is_of_running_pod(const ledger::Charge& charge) {
  return charge.kind == ledger::ChargeKind::pod_use ||
         (charge.kind == ledger::ChargeKind::spot && charge.part.gpus > 0);
}

bool is_fee_or_refund(ledger::ChargeKind kind) {
  using enum ledger::ChargeKind;
  return kind == block_fee || kind == extension_fee || kind == instalment || kind == refund;
}

}  // namespace berth::server::api
