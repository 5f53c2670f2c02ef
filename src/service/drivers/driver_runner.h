#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "service/writer/statistics.h"
#include "service/writer/worker.h"

namespace berth::service {

// Whether any node's next order is for the driver.
bool has_driver_orders(const ledger::State& state);

// Gives each node's first order to the fleet's driver, and reports to the ledger how it went. A node never
// has two runs at once. See docs/drivers.md.
class DriverRunner final : public Worker {
 public:
  explicit DriverRunner(Statistics& statistics) : statistics_(statistics) {}

  void prepare(Memory& memory) override;
  void proceed(const Memory& memory) override;
  void abandon() override;
  Milliseconds next_due() const override;

 private:
  struct Job {
    ledger::Serial order = 0;
    int failures = 0;
    int false_starts = 0;
    Milliseconds retry_at = kNever;  // set only while it waits out a failure
    bool running = false;
    std::stop_source stop;
    std::optional<Result<os::Exit>> exit;  // of the last run, until it is judged
  };

  void start(const Memory& memory, const std::string& node, const ledger::NodeOrder& order);
  std::optional<ledger::ReportOrder> judge(const Memory& memory, const std::string& node,
                                           const ledger::NodeOrder& order, Job& job);
  bool deliver(Memory& memory, const ledger::ReportOrder& report, Job& job);

  Statistics& statistics_;
  std::map<std::string, std::shared_ptr<Job>> jobs_;  // by node
};

}  // namespace berth::service
