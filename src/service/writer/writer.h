#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "service/drivers/driver_runner.h"
#include "service/history/followers.h"
#include "service/history/pruner.h"
#include "service/identity/keyring.h"
#include "service/mail/mail_sender.h"
#include "service/measuring/use_poller.h"
#include "service/statements/statement_closer.h"
#include "service/webhooks/webhook_sender.h"
#include "service/writer/memory.h"
#include "service/writer/request.h"
#include "service/writer/statistics.h"

namespace berth::service {

// The single writer: it decides requests one at a time, commits them together, and only then answers. It has
// no thread of its own. Whoever owns it calls run_batch() when there are requests or next_due() has come,
// and load() whenever it is not loaded.
//
// When SQLite's disk is full it stays loaded, with what is stored: it answers reads, refuses changes, and
// looks for room every few seconds.
class Writer {
 public:
  explicit Writer(const Dependencies& dependencies, const Retention& retention = {});
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { unload(); }

  // Takes over the store, reads what is live, and does what fell due meanwhile. A clock that shows a longer
  // gap than this since the last write is held.
  Result<> load(std::string_view replica = {}, Duration longest_gap = Timekeeper::kLongestDowntime);

  // Answers what is held as unavailable, ends followers and stops drivers. A failed batch does this too.
  void unload();

  // Null unless it is loaded. Between batches, all of it is durable.
  const Memory* memory() const { return memory_.get(); }

  // Every request is answered before this returns, but for one that waits for a sandbox's clock. On an
  // error all were answered as unavailable, or as disk_full if it is still loaded.
  Result<> run_batch(std::vector<Request> requests);

  void follow(Follower follower);

  // Called after each commit, before anything in it is answered.
  void on_commit(std::function<void(const store::Head&)> observer) { on_commit_ = std::move(observer); }

  // As an uptime. The wall clock may jump, so ask again every second or so.
  Milliseconds next_due() const;

  // These are safe from any thread.
  const Keyring& keyring() const { return keyring_; }
  Time steady_time() const;
  Statistics& statistics() { return statistics_; }
  const Statistics& statistics() const { return statistics_; }

 private:
  struct HeldAnswer {
    std::function<void(Answer)> done;
    Answer outcome;
    bool waits_for_clock = false;
  };

  Result<> load_memory(Duration longest_gap);
  void recover_from(const Error& failure);
  void look_for_room();
  Result<> answer_reads(const std::vector<Request>& requests);
  void report_clock();
  void read_clock();
  Result<> decide_and_commit(const std::vector<Request>& requests);
  Result<> decide(const Request& request, HeldAnswer& answer);
  Result<> run(Work& work, const Request& request, const User* user, HeldAnswer& answer);
  void note_outage();
  void catch_up();
  bool waits_for_drivers() const;
  bool clock_has_arrived() const;
  // The poller decides things, which the others then tell of.
  std::array<Worker*, 7> workers() {
    return {&use_, &drivers_, &webhooks_, &mail_, &statements_, &followers_, &pruner_};
  }

  Dependencies dependencies_;
  std::function<void(const store::Head&)> on_commit_;
  Statistics statistics_;
  Keyring keyring_;
  std::unique_ptr<Memory> memory_;
  std::vector<HeldAnswer> answers_;
  UsePoller use_{statistics_};
  DriverRunner drivers_{statistics_};
  WebhookSender webhooks_{statistics_};
  MailSender mail_{statistics_};
  StatementCloser statements_{statistics_};
  Followers followers_{statistics_};
  Pruner pruner_;
  std::optional<Timekeeper> time_;  // as of the last batch, for when memory is loaded again
  std::atomic<Milliseconds> steady_offset_ = kNever;
  ClockReport::Status clock_status_ = ClockReport::Status::ok;
  Milliseconds look_for_room_at_{};
  Milliseconds patient_until_{};  // until when a sandbox's clock waits for drivers
  Milliseconds sweep_at_{};
  int sandbox_steps_left_ = 0;  // in this batch
  bool has_been_down_ = false;  // and the ledger has yet to be told until when
};

}  // namespace berth::service
