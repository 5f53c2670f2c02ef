#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "service/measuring/readings.h"
#include "service/writer/statistics.h"
#include "service/writer/worker.h"

namespace berth::service {

// Asks Prometheus once in each interval, and gives the ledger what it measured, a few records in each batch.
//
// It asks about a span that ended two intervals ago, so that the samples are all in, and work that resumed
// just before a deadline is seen in time. No span reaches back before this writer or these settings. So
// idleness begins again after a restart, during which nobody could launch, and no time is counted twice.
// Until then, and always in a sandbox, whose time is not Prometheus's, answers are only shown to the
// operator.
class UsePoller final : public Worker {
 public:
  static constexpr int kLag = 2;  // these two in intervals
  static constexpr int kLongestSpan = 5;
  static constexpr std::size_t kRecordsPerTurn = 100;

  explicit UsePoller(Statistics& statistics) : statistics_(statistics) {}

  void prepare(Memory& memory) override;
  void proceed(const Memory& memory) override;
  void abandon() override;
  Milliseconds next_due() const override;

 private:
  struct Inquiry {
    std::uint64_t revision = 0;
    Span span;
    std::optional<Result<UseAnswer>> answer;
  };

  // All that is forgotten with the memory or the settings.
  struct Round {
    std::uint64_t revision = 0;
    Milliseconds ask_at = kNever;
    Time next_start = kForever;
    ledger::ReportUse report;
    std::vector<std::string> unjudged;  // the oldest last
  };

  void start_over(const Memory& memory);
  Span next_span(Time now, Duration interval) const;
  void take_answer(Memory& memory, Span span, Result<UseAnswer> answer);
  void publish(Memory& memory, Coverage coverage);
  void report_a_turn(Memory& memory);

  Statistics& statistics_;
  Round round_;
  std::shared_ptr<Inquiry> inquiry_;  // one at a time, however often the settings change
};

}  // namespace berth::service
