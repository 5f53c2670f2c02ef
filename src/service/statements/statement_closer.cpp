#include "service/statements/statement_closer.h"

#include <exception>

#include "base/os/log.h"
#include "ledger/reports/bill.h"

namespace berth::service {
namespace {

constexpr Milliseconds kClosingTurn{2};
constexpr Milliseconds kClosingRetry = kMinute;

}  // namespace

void StatementCloser::prepare(Memory& memory) {
  if (is_up_to_date(memory.ledger.state()) || memory.clock.uptime() < retry_at_) return;
  const Result<> worked = work_a_turn(memory);
  closing_ = !is_up_to_date(memory.ledger.state());
  if (worked) return;
  log::error("cannot close the month's statements", {{"error", worked.error().message}});
  abandon();
  retry_at_ = memory.clock.uptime() + kClosingRetry;
}

void StatementCloser::proceed(const Memory& memory) {
  if (!progress_ || closing_) {
    due_ = retry_at_;
  } else {
    due_ = memory.head.sandbox ? kNever : memory.time.uptime_at(ledger::month_of(progress_->month).end);
  }
}

void StatementCloser::abandon() {
  progress_.reset();
  walk_.reset();
  drafts_.clear();
  closing_ = false;
  retry_at_ = {};
  due_ = kNever;
}

bool StatementCloser::is_up_to_date(const ledger::State& state) const {
  return progress_ && state.now() < ledger::month_of(progress_->month).end;
}

// A step either reads or writes, so nothing is stored on the strength of a read that failed.
Result<> StatementCloser::work_a_turn(Memory& memory) {
  const Milliseconds until = memory.clock.uptime() + kClosingTurn;
  const Request request;
  Work work(memory, request);
  try {
    do {
      take_step(work);
      if (work.failed_read()) return tl::unexpected(*work.failed_read());
    } while (!is_up_to_date(work.state()) && memory.clock.uptime() < until);
  } catch (const std::exception& thrown) {
    ++statistics_.internal_errors;
    return fail("{}", thrown.what());
  }
  return {};
}

void StatementCloser::take_step(Work& work) {
  if (!progress_) {
    progress_ = closing_progress(work);
  } else if (!walk_) {
    pass_earlier_charges(work);
  } else if (!walk_->is_done()) {
    for (const ledger::Charge& charge : walk_->next(work)) {
      const auto& account = work.state().get<ledger::Account>(charge.account);
      if (account.serial > progress_->last_account) drafts_[{account.serial, account.id}].add(charge);
    }
  } else {
    close_next(work);
  }
}

// So that a month costs its own charges, and not all of history's.
void StatementCloser::pass_earlier_charges(Work& work) {
  ledger::Serial& after = progress_->earlier_charges;
  const ledger::Serial last = work.state().counters().last_serial;
  const ledger::Serial through = std::min(after + kChargeSerialsPerRead, last);
  const auto first =
      work.charges({.after = after, .limit = 1, .through = through}, {progress_->month, kForever});
  after = first.empty() ? through : first.front().serial - 1;
  if (!first.empty() || after == last)
    walk_.emplace(ChargeScope{.starting_in = ledger::month_of(progress_->month), .after = after});
}

void StatementCloser::close_next(Work& work) {
  if (drafts_.empty()) {
    progress_->month = ledger::month_of(progress_->month).end;
    progress_->last_account = 0;
    walk_.reset();
  } else {
    const auto draft = drafts_.extract(drafts_.begin());
    const auto& account = work.state().get<ledger::Account>(draft.key().second);
    Statement statement = draft_statement(account, progress_->month, draft.mapped());
    statement.summary.number = ++progress_->last_number;
    statement.summary.closed_at = work.state().now();
    save_statement(work, statement);
    progress_->last_account = account.serial;
  }
  save_progress(work, *progress_);
}

}  // namespace berth::service
