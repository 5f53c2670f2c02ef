#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/core/time.h"
#include "service/history/events.h"
#include "service/history/retention.h"
#include "service/writer/request.h"
#include "service/writer/statistics.h"

namespace berth::service {

struct Options {
  std::string data_folder;
  std::string fleet_file;  // needed at first start; later, applied only if it has changed since its last use
  std::optional<Time> sandbox_clock;  // where a new sandbox starts; an old one keeps its own time
  std::string database_url;           // PostgreSQL's; empty for SQLite in the folder
  std::size_t max_queued = 2000;  // well below the limit on connections, which would otherwise be met first
  Retention retention;
};

// A running ledger: its single writer, timers, node drivers and webhooks. Safe from any thread.
class Service {
 public:
  // Locks the folder, creating it and the operator's key if it is new. With SQLite it also loads the ledger,
  // catches up with the clock and applies the fleet file.
  static Result<std::unique_ptr<Service>> open(Options options);

  Service() = default;
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  virtual ~Service() = default;  // stops first

  // Call once, when listening. `url` is where other replicas can reach this one.
  virtual Result<> start(std::string url) = 0;

  // Answers what is queued, ends followers, and kills running drivers, whose orders are run again at the
  // next start. Later requests are unavailable. Stop the listener first, and destroy the service last.
  virtual void stop() = 0;

  virtual void submit(Request request) = 0;
  virtual void follow(Follower follower) = 0;

  // Cheap, and never waits for the writer. Fails with unknown_key or unavailable.
  virtual Result<Credential, RequestError> find_credential(std::string_view key_id) const = 0;

  // 32 secret bytes for each purpose, such as "offerings": the same on every replica, for ever.
  virtual std::string mac_key(std::string_view purpose) const = 0;

  virtual bool is_sandbox() const = 0;

  // The real time, as it would be had this machine's clock made no large step that is still in doubt.
  virtual Time steady_time() const = 0;

  // Whether requests can be answered now, here or by forwarding.
  virtual bool is_ready() const = 0;

  // Set while another replica is the writer: requests should be forwarded there, as they came.
  virtual std::optional<std::string> writer_url() const = 0;

  // Makes a new data folder under DIR/backups, with the master key and a consistent SQLite copy of the
  // database. Works on a thread of its own, which then calls `done` with the folder's path.
  virtual void backup(std::function<void(Result<std::string>)> done) = 0;

  virtual const Statistics& statistics() const = 0;
  virtual std::size_t queued_requests() const = 0;
};

}  // namespace berth::service
