#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/ledger.h"
#include "service/request.h"
#include "store/history.h"

namespace berth::service {

struct Memory;

// What a request can reach while it runs on the writer. access_keys.h, key_pairs.h and webhooks.h build on
// it.
//
// Its changes are stored together or not at all, with one audit entry. They are not undone by an error
// reply: check everything first, and rehearse() where a second command could be refused.
//
// Reads see every earlier write, even in the same batch. One that fails gives nothing, and the request's
// reply is then replaced by Failure::unavailable, so that "none" is never reported in error.
class Work {
 public:
  Work(Memory& memory, const Request& request);

  const Actor& actor() const { return request_.actor; }
  const ledger::State& state() const { return ledger_.state(); }
  const std::string& operator_account() const;
  Time real_time() const;

  template <typename Command>
  auto execute(const Command& command) {
    return ledger_.execute(command);
  }

  template <typename Command>
  auto rehearse(const Command& command) {
    return ledger_.rehearse(command);
  }

  ledger::Decision<> check_fleet(const Fleet& fleet) const { return ledger_.check_fleet(fleet); }
  ledger::Decision<> change_fleet(Fleet fleet);  // invalidates state()

  // Records that have left state(). By id they are anyone's: check the account.
  std::vector<ledger::Reservation> past_reservations(const store::Page& page);
  std::vector<ledger::Instance> past_instances(const store::Page& page);
  std::optional<ledger::Reservation> past_reservation(const std::string& id);
  std::optional<ledger::Instance> past_instance(const std::string& id);

  std::vector<ledger::Event> events(const store::Page& page);
  std::vector<ledger::Charge> charges(const store::Page& page, Span starting_in = {Time{}, kForever});
  std::vector<store::AuditEntry> audit_trail(const store::Page& page);

  // Says what the audit entry is about. Without this, it lists the first few records that changed.
  // A request that calls it and succeeds is recorded even if it changed nothing.
  void audit(std::string resource, std::string detail = {});

  // Small durable values, encrypted at rest. One that expires is gone from that real time on.
  std::optional<std::string> document(std::string_view kind, std::string_view name);
  std::vector<std::string> documents(std::string_view kind, std::string_view prefix = {});  // in name order
  void put_document(std::string_view kind, std::string_view name, std::string_view value,
                    Time expires_at = kForever);
  void erase_document(std::string_view kind, std::string_view name);

  // The time that a sandbox's clock has been told to reach: add to this to advance it.
  Time clock_target() const;

  // Refused on a real clock, and backwards. The reply is held until all that falls due has happened. With a
  // driver the clock stops at each such instant until the orders are done, for a minute in all.
  ledger::Decision<> move_clock(Time target);

  // For this folder alone.
  Memory& memory() { return memory_; }

 private:
  friend class Writer;

  template <typename T>
  T unless_failed(Result<T> read);
  void flush();
  template <typename R>
  std::optional<R> past(const std::string& id);
  void finish(bool succeeded);

  Memory& memory_;
  ledger::Ledger& ledger_;
  const Request& request_;
  store::AuditEntry entry_;
  std::vector<std::string> changed_records_;
  bool changed_ = false;
  bool moved_clock_ = false;
  std::optional<Error> failed_read_;
};

}  // namespace berth::service
