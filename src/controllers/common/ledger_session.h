#pragma once

#include <functional>

#include "controllers/common/ledger_client.h"
#include "controllers/common/throttle.h"

namespace berth::controllers {

// A controller's dealings with the ledger from round to round: when to read it again, when to repeat a step,
// and which claims it has refused. What this forgets costs only requests and time.
class LedgerSession {
 public:
  // `may_act` is asked before every step.
  LedgerSession(const LedgerClient& client, Throttle& throttle, Clock::duration interval,
                std::function<bool()> may_act)
      : client_(client), throttle_(throttle), interval_(interval), may_act_(std::move(may_act)) {}

  // Reads the ledger, if the interval has passed or a step has changed it.
  void begin_round();

  // Nothing while the ledger cannot be read. No step is sent then.
  const std::optional<LedgerSnapshot>& snapshot() const { return snapshot_; }

  // Grows whenever a reading differs from the last in more than its time.
  std::uint64_t changes() const { return ledger_changes_; }

  // The ledger's reasons for the claims that it has lately refused, by their group.
  std::map<std::string, std::string, std::less<>> refusals() const;

  // Sends the step if it is due, and if `confirmed`, which is asked only then, agrees. Says whether the
  // ledger took it.
  bool send(const LedgerStep& step, const std::function<bool()>& confirmed = {});

  // One refusal stands for every claim of its group.
  void claim(const api::Claim& claim, const std::string& group);

  // Whether the ledger has answered a step in this round, so that the next should follow at once.
  bool was_answered() const { return answered_; }

 private:
  struct Refusal {
    std::string message;
    std::uint64_t round = 0;
    std::uint64_t ledger_changes = 0;
    Clock::time_point at;
  };

  void read();
  std::optional<client::Outcome<json::Value>> exchange(const LedgerStep& step, log::Level level);

  const LedgerClient& client_;
  Throttle& throttle_;
  Clock::duration interval_;
  std::function<bool()> may_act_;

  std::optional<LedgerSnapshot> snapshot_;
  json::Value state_;  // that it was read from, less its time
  Clock::time_point read_again_at_;
  std::uint64_t ledger_changes_ = 0;
  std::uint64_t round_ = 0;
  bool answered_ = false;
  std::map<std::string, Refusal> refusals_;
};

}  // namespace berth::controllers
