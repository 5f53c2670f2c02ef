#include "service/mail/notices.h"

#include <algorithm>
#include <variant>

#include "api/mail.h"
#include "base/core/dollar_text.h"
#include "base/core/text.h"
#include "base/core/time_zone.h"
#include "base/core/unicode.h"
#include "ledger/model/names.h"
#include "ledger/queries.h"
#include "service/clusters/sbatch.h"

namespace berth::service {
namespace {

using api::MailTopic;

// Someone's text, unable to begin a line of its own or to turn the rest of one around.
std::string on_one_line(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    const Character character = take_character(text);
    line += character.broken || is_control(character.code) ? " " : character.bytes;
  }
  return line;
}

std::string text_in(const ledger::Event& event, std::string_view key) {
  for (const auto& [name, value] : event.detail) {
    if (const auto* text = std::get_if<std::string>(&value); text != nullptr && name == key) return *text;
  }
  return "";
}

std::string local_time(const ledger::State& state, Time time) {
  return ledger::zone_of(state.policy()).format(time);
}

std::string name_line(const ledger::Tags& tags) {
  const auto name = tags.find("Name");
  return name == tags.end() ? "" : fmt::format("  Name: {}\n", on_one_line(name->second));
}

// `more` goes on with the sentence that `news` begins, in the body alone.
Notice about_booking(const ledger::Reservation& it, const std::string& reader, const ledger::State& state,
                     MailTopic topic, std::string_view news, std::string_view more = {}) {
  Notice notice{.topic = api::name_of(topic),
                .headline = fmt::format("Booking {} {}", it.id, news),
                .page = "capacity/" + it.id.text()};
  const std::string what =
      it.form() == Form::pods
          ? fmt::format("{} of {} x {} in {}", count_of(it.count, "pod slot"), it.pods().shape.gpus,
                        it.pods().shape.accelerator, it.pods().cluster)
          : fmt::format("{} x {} in {}", it.count, it.instance_type, it.zone);
  // Tags are their owner's alone.
  notice.text = fmt::format("{}{}.\n{}  What: {}\n  Start: {}\n  End: {}\n", notice.headline, more,
                            reader == it.account ? name_line(it.tags) : "  Shared with your account\n",
                            on_one_line(what), local_time(state, it.span.start),
                            it.span.end == kForever ? "none" : local_time(state, it.span.end));
  if (topic == MailTopic::starting || topic == MailTopic::ending) notice.moot_at = it.span.end;
  return notice;
}

// A guest learns nothing of the holder's clusters.
Notice with_sbatch(Notice notice, const ledger::Reservation& it, const std::string& reader,
                   const ledger::State& state) {
  if (reader != it.account) return notice;
  for (const std::string& line : sbatch_lines(state, it))
    notice.text += fmt::format("  Submit a job with: {}\n", line);
  return notice;
}

// Nobody learns the names of another account's people.
std::string by_whom(const ledger::Event& event, const std::string& operator_account) {
  if (event.actor_account == event.account) return " by " + on_one_line(event.actor);
  return event.actor_account == operator_account ? " by the operator" : " by another account";
}

// A warning is moot once its time has come.
Notice until(Time deadline, Notice notice) {
  notice.moot_at = deadline;
  return notice;
}

Time time_in(const ledger::Event& event, std::string_view key) {
  return parse_time(text_in(event, key)).value();
}

std::string idle_since(const ledger::Event& event, const ledger::State& state) {
  return "GPUs have been idle since " + local_time(state, time_in(event, "idle-since"));
}

// What is not used is warned, and then taken back.
std::optional<Notice> disuse_news(const ledger::Event& event, const ledger::Reservation& it,
                                  const ledger::State& state) {
  const auto tell = [&](std::string_view news, std::string_view more) {
    return about_booking(it, event.account, state, MailTopic::shortfall, news, more);
  };
  if (event.type == "Berth Reservation No Show Warning") {
    const Time release = time_in(event, "release-time");
    const std::string more = fmt::format(
        ": nothing has run in it. {} by {} to keep it",
        sbatch_lines(state, it).empty() ? "Launch something" : "Submit a job", local_time(state, release));
    return until(release, with_sbatch(tell("is about to be released", more), it, event.account, state));
  }
  if (event.type == "Berth Reservation No Show") return tell("was released", ", since nothing had run in it");
  if (event.type == "Berth Idle Warning") {
    const Time reclaim = time_in(event, "reclaim-time");
    return until(reclaim, tell("is about to be taken back",
                               fmt::format(": its {}. Use them by {} to keep it", idle_since(event, state),
                                           local_time(state, reclaim))));
  }
  if (event.type == "Berth Idle Reclaimed")
    return tell("was taken back", ": its " + idle_since(event, state));
  return std::nullopt;
}

// It never says whose change made the room.
Notice filling_news(const ledger::Reservation& block, const ledger::State& state) {
  Notice notice =
      about_booking(block, block.account, state, MailTopic::waiting, "was made from the wait list");
  if (const Money fee = block.periods().front().fee; fee != Money())
    notice.text += fmt::format("  Cost: {}\n", dollar_text(fee));
  if (block.no_show_at() < block.span.end) {
    notice.text += fmt::format("  It is released if nothing has run in it by {}\n",
                               local_time(state, block.no_show_at()));
  }
  return with_sbatch(notice, block, block.account, state);
}

// One that has ended is no longer in the state, so this goes by the event alone.
std::optional<Notice> request_news(const ledger::Event& event, const ledger::State& state,
                                   const std::string& operator_account) {
  const auto tell = [&](MailTopic topic, std::string_view news, std::string_view more) {
    Notice notice{.topic = api::name_of(topic),
                  .headline = fmt::format("Request {} {}", event.resource, news),
                  .page = "capacity"};
    notice.text = fmt::format("{}{}\n", notice.headline, on_one_line(more));
    return notice;
  };
  const std::string reason = text_in(event, "reason");
  if (event.type == "Berth Wait List Passed Over") {
    return tell(
        MailTopic::waiting, "was passed over",
        fmt::format(": there was room, but its {} did not allow it. It keeps its place on the wait list.",
                    reason == "price" ? "highest cost" : reason));
  }
  using enum ledger::RequestState;
  const auto now = ledger::parse_name<ledger::RequestState>(text_in(event, "state"));
  if (now == expired) return tell(MailTopic::waiting, "has expired on the wait list", ". " + reason);
  if (now == cancelled)
    return tell(MailTopic::changed, "was taken off the wait list", by_whom(event, operator_account) + ".");
  const auto* block = state.find<ledger::Reservation>(event.resource);
  if (now == filled && block != nullptr) return filling_news(*block, state);
  return std::nullopt;
}

std::optional<Notice> booking_news(const ledger::Event& event, const ledger::Reservation& it,
                                   const ledger::State& state, const std::string& operator_account) {
  const auto tell = [&](MailTopic topic, std::string_view news, std::string_view more) {
    return about_booking(it, event.account, state, topic, news, more);
  };
  const std::string& type = event.type;
  if (type.ends_with("Expiration Warning")) {
    const Time work_ends = it.timetable.terminate_at;
    return tell(MailTopic::ending, "is about to end",
                it.prepaid() ? ". What runs in it is terminated at " + local_time(state, work_ends) : "");
  }
  if (type == "Berth Reservation Degraded") {
    return tell(MailTopic::shortfall, "falls short",
                fmt::format(": {} of its {} cannot be delivered now", it.short_by(), it.count));
  }
  if (type == "Berth Reservation At Risk") {
    return tell(
        MailTopic::shortfall, "is at risk",
        fmt::format(": {} of its {} cannot be delivered unless nodes return", it.at_risk(), it.count));
  }
  if (std::optional<Notice> notice = disuse_news(event, it, state)) return notice;
  if (event.actor.empty()) return std::nullopt;
  const std::string by = by_whom(event, operator_account);
  if (type == "Berth Reservation Modified") return tell(MailTopic::changed, "was changed", by);
  if (type == "Berth Reservation Extended") return tell(MailTopic::changed, "was extended", by);
  if (type.ends_with("State Change") && text_in(event, "state") == "cancelled")
    return tell(MailTopic::changed, "was cancelled", by);
  // A guest's new terms are not mailed: any account can share with any other, and could fill its inboxes.
  return std::nullopt;
}

Notice about_machine(const ledger::Instance& it, MailTopic topic, std::string_view news,
                     std::string_view more) {
  Notice notice{.topic = api::name_of(topic),
                .headline = fmt::format("Machine {} {}", it.id, news),
                .page = "capacity"};
  notice.text = fmt::format("{}{}.\n{}  What: {} in {}\n", notice.headline, more, name_line(it.tags),
                            it.instance_type, it.zone);
  return notice;
}

std::optional<Notice> machine_news(const ledger::Event& event, const ledger::Instance& it,
                                   const ledger::State& state, const std::string& operator_account) {
  if (event.type == "Berth Idle Warning") {
    const Time reclaim = time_in(event, "reclaim-time");
    return until(reclaim, about_machine(it, MailTopic::shortfall, "is about to be stopped",
                                        fmt::format(": its {}. Use them by {} to keep it running",
                                                    idle_since(event, state), local_time(state, reclaim))));
  }
  if (event.type == "Berth Idle Reclaimed")
    return about_machine(it, MailTopic::shortfall, "was stopped", ": its " + idle_since(event, state));
  using enum ledger::InstanceState;
  const auto now = ledger::parse_name<ledger::InstanceState>(text_in(event, "state"));
  if (event.actor.empty() || (now != stopping && now != shutting_down && now != terminated))
    return std::nullopt;
  Notice notice = about_machine(it, MailTopic::changed, now == stopping ? "was stopped" : "was terminated",
                                by_whom(event, operator_account));
  if (!it.reason.empty()) notice.text += fmt::format("  Reason: {}\n", on_one_line(it.reason));
  return notice;
}

Notice budget_news(const ledger::Event& event, std::string_view news) {
  Notice notice{
      .topic = api::name_of(MailTopic::budget),
      .headline = fmt::format("Your {} {}", event.user.empty() ? "account's budget" : "budget", news)};
  notice.text = fmt::format("{}.\n  {}\n", notice.headline, on_one_line(text_in(event, "message")));
  return notice;
}

Notice account_news(const ledger::Event& event, std::string_view news) {
  Notice notice{.topic = api::name_of(MailTopic::changed),
                .headline = fmt::format("Your account was {}", news)};
  notice.text = fmt::format("{} by the operator.\n", notice.headline);
  if (const std::string reason = text_in(event, "reason"); !reason.empty())
    notice.text += fmt::format("  Reason: {}\n", on_one_line(reason));
  return notice;
}

}  // namespace

std::optional<Notice> notice_of(const ledger::Event& event, const ledger::State& state,
                                const std::string& operator_account) {
  if (event.type == "Berth Budget Nearly Spent") return budget_news(event, "is nearly spent");
  if (event.type == "Berth Budget Running Out") return budget_news(event, "is running out");
  if (event.type == "Berth Account Suspended") return account_news(event, "suspended");
  if (event.type == "Berth Account Resumed") return account_news(event, "resumed");
  if (event.type.starts_with("Berth Wait List")) return request_news(event, state, operator_account);
  const std::string id = event.resource.substr(event.resource.rfind('/') + 1);
  if (const auto* reservation = state.find<ledger::Reservation>(id))
    return booking_news(event, *reservation, state, operator_account);
  if (const auto* instance = state.find<ledger::Instance>(id);
      instance != nullptr && instance->role() == ledger::Role::machine) {
    return machine_news(event, *instance, state, operator_account);
  }
  return std::nullopt;
}

Notice notice_of_start(const ledger::Reservation& reservation, const std::string& reader,
                       const ledger::State& state) {
  const Notice notice =
      about_booking(reservation, reader, state, MailTopic::starting,
                    state.now() < reservation.span.start ? "is about to start" : "has started");
  return with_sbatch(notice, reservation, reader, state);
}

void Draft::add(const Notice& notice) {
  if (++count_ <= kMostListed) listed_.push_back(notice);
  topics_.insert(notice.topic);
  moot_at_ = std::max(moot_at_, notice.moot_at);
}

Letter Draft::finish(const UserId& to, const ledger::State& state, std::string_view console_url) const {
  Letter letter{.to = to, .moot_at = moot_at_, .subject = listed_.front().headline};
  if (count_ > 1) letter.subject += fmt::format(", and {} more", count_ - 1);
  for (const Notice& notice : listed_) {
    letter.body += notice.text;
    if (!console_url.empty()) letter.body += fmt::format("  {}/#/{}\n", console_url, notice.page);
    letter.body += '\n';
  }
  if (count_ > listed_.size())
    letter.body += fmt::format("And {} more, which are not listed here.\n\n", count_ - listed_.size());
  letter.body += fmt::format("-- \nFor {} of the account {}. To get no more of these: berth mail --off {}\n",
                             on_one_line(to.name), on_one_line(state.get<ledger::Account>(to.account).name),
                             join({topics_.begin(), topics_.end()}, ","));
  return letter;
}

}  // namespace berth::service
