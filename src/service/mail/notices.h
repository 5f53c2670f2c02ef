#pragma once

// What people are told, and in which words.

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/engine/state.h"
#include "service/mail/outbox.h"

namespace berth::service {

// Names of api::MailTopic.
using MailTopics = std::set<std::string>;

struct Notice {
  std::string topic;
  std::string headline;  // fixed words and an id, since it may become the subject
  std::string text;      // whole lines
  std::string page;      // of the console
  Time moot_at = kForever;
};

// Nothing for an event that is no news to anyone.
std::optional<Notice> notice_of(const ledger::Event& event, const ledger::State& state,
                                const std::string& operator_account);

// For its own account, or one that it is shared with.
Notice notice_of_start(const ledger::Reservation& reservation, const std::string& reader,
                       const ledger::State& state);

// All that one batch has for one person, which makes one message.
class Draft {
 public:
  static constexpr std::size_t kMostListed = 100;

  void add(const Notice& notice);
  Letter finish(const UserId& to, const ledger::State& state, std::string_view console_url) const;

 private:
  std::vector<Notice> listed_;
  std::size_t count_ = 0;
  MailTopics topics_;
  Time moot_at_{};
};

}  // namespace berth::service
