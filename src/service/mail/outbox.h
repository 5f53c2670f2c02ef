#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "base/core/result.h"
#include "base/core/time.h"
#include "service/identity/users.h"

namespace berth::service {

struct Memory;

// A message that waits to be sent. It names no address, so that correcting one lets it through.
struct Letter {
  std::string id;  // they sort by age
  UserId to;
  Time written_at{};        // real time
  Time moot_at = kForever;  // on the ledger's clock
  std::string subject;
  std::string body;
};

struct MailProgress {
  std::int64_t written = 0;
  std::int64_t delivered = 0;
  std::int64_t dropped = 0;
  Time last_delivered_at = kForever;  // real time, as is the next
  Time last_error_at = kForever;
  std::string last_error;
};

// The stored queue. Every change goes into the open batch.
class Outbox {
 public:
  static constexpr std::size_t kMostLetters = 10'000;
  static constexpr int kMostForOneAccount = 2'000;
  static constexpr int kMostForOnePerson = 100;

  Result<> load(Memory& memory);

  const std::map<std::string, Letter>& letters() const { return letters_; }
  const MailProgress& progress() const { return progress_; }

  // Gives it its id, unless there is no room for it.
  Result<std::string> add(Memory& memory, Letter letter);
  void erase(Memory& memory, const std::string& id);
  void erase_all_to(Memory& memory, const UserId& recipient);

  void note_delivery(Memory& memory);
  void note_error(Memory& memory, std::string error);
  void note_drop(Memory& memory, std::string error);

 private:
  void save_progress(Memory& memory) const;

  std::map<std::string, Letter> letters_;
  std::map<UserId, int> waiting_;
  std::map<std::string, int> waiting_in_account_;
  MailProgress progress_;
};

}  // namespace berth::service
