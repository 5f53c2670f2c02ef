#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "service/mail/mail.h"
#include "service/writer/statistics.h"
#include "service/writer/worker.h"

namespace berth::service {

// Sends the outbox, one message at a time and oldest first. Trouble with the server holds up every message,
// and trouble with one message holds up no other.
class MailSender final : public Worker {
 public:
  static constexpr Milliseconds kPause{100};  // between two messages
  static constexpr int kMostInAnHour = 60;    // to one person
  static constexpr Duration kLongestLife = 2 * kDay;

  explicit MailSender(Statistics& statistics) : statistics_(statistics) {}

  void prepare(Memory& memory) override;
  void proceed(const Memory& memory) override;
  void abandon() override { round_ = {}; }
  Milliseconds next_due() const override;

 private:
  struct Turn {
    Milliseconds at{};
    std::string letter;
    int failures = 0;

    auto operator<=>(const Turn&) const = default;
  };

  struct Attempt {
    Turn turn;
    smtp::Message message;
    bool begun = false;
    std::optional<smtp::Outcome> outcome;  // until it is written down
  };

  struct Ration {
    Milliseconds renews_at{};
    int left = 0;
  };

  // All that is forgotten with the memory.
  struct Round {
    std::uint64_t revision = 0;
    std::set<Turn> turns;  // some may be of letters that have gone
    std::shared_ptr<Attempt> attempt;
    int server_failures = 0;
    Milliseconds resume_at{};
    Milliseconds remind_at = kNever;
    std::map<UserId, Ration> rations;
    std::vector<TestMessage> tests;
    std::weak_ptr<TestMessage> test_under_way;
  };

  void start_over(const Mail& mail);
  void post_drafts(Memory& memory);
  void choose_next(Memory& memory);
  void record(Memory& memory, const Attempt& attempt, const smtp::Outcome& outcome);
  void give_up(Memory& memory, const Letter& letter, std::string_view why);
  void send_tests(const Memory& memory);

  Statistics& statistics_;
  Round round_;
};

}  // namespace berth::service
