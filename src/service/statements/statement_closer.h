#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "service/history/charge_walk.h"
#include "service/statements/statements.h"
#include "service/writer/statistics.h"
#include "service/writer/worker.h"

namespace berth::service {

// Closes each month that is over by the ledger's clock, for two milliseconds of each batch. It sums the
// month's charges in memory, and then stores each account's statement together with its own progress.
//
// A charge that is stored later for that month only replaces what a meter had accrued, so the sums no longer
// change. After a crash they are worked out again, and those that were stored are passed over.
class StatementCloser final : public Worker {
 public:
  explicit StatementCloser(Statistics& statistics) : statistics_(statistics) {}

  void prepare(Memory& memory) override;
  void proceed(const Memory& memory) override;
  void abandon() override;
  Milliseconds next_due() const override { return due_; }

  // Whether a month has ended whose statements are not all closed yet.
  bool is_closing() const { return closing_; }

 private:
  bool is_up_to_date(const ledger::State& state) const;
  Result<> work_a_turn(Memory& memory);
  void take_step(Work& work);
  void pass_earlier_charges(Work& work);
  void close_next(Work& work);

  Statistics& statistics_;
  std::optional<ClosingProgress> progress_;
  std::optional<ChargeWalk> walk_;
  std::map<std::pair<ledger::Serial, std::string>, ledger::StatementLines> drafts_;  // by account
  bool closing_ = false;
  Milliseconds retry_at_{};
  Milliseconds due_ = kNever;
};

}  // namespace berth::service
