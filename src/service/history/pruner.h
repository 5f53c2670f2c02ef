#pragma once

#include <cstdint>

#include "service/history/retention.h"
#include "service/writer/worker.h"

namespace berth::service {

// Deletes history that has outlived its retention. Every hour it makes a pass over each kind, from the oldest
// entry on, a page to a batch.
class Pruner final : public Worker {
 public:
  explicit Pruner(const Retention& retention) : retention_(retention) {}

  void prepare(Memory& memory) override;
  void proceed(const Memory& /*memory*/) override {}
  void abandon() override { pass_ = {}; }
  Milliseconds next_due() const override { return pass_.stage == Stage::done ? kNever : pass_.page_at; }

 private:
  enum class Stage : std::uint8_t { events, audit, instances, requests, done };

  struct Pass {
    Stage stage = Stage::done;
    ledger::Serial after = 0;
    Milliseconds page_at{};
    bool saved_webhooks = false;
    Milliseconds again_at{};  // by uptime, or else
    Time again_by{};          // by the ledger's clock, which leaps in a sandbox
  };

  // Each says whether there may be more.
  Result<bool> prune_page(Memory& memory);
  Result<bool> prune_events(Memory& memory);
  Result<bool> prune_audit(Memory& memory);
  template <typename Read>
  Result<bool> prune_records(Memory& memory, Duration kept, Read read, std::uint64_t& count);

  Retention retention_;
  Pass pass_;
};

}  // namespace berth::service
