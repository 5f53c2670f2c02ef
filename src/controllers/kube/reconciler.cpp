#include "controllers/kube/reconciler.h"

#include "base/os/clock.h"
#include "base/os/log.h"
#include "net/http/url.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

// How long the same step is not taken again: after a failure; after a success that the watch has yet to show,
// or that someone may have undone; and after something has been said.
constexpr auto kAfterFailure = 1s;
constexpr auto kAfterSuccess = 30s;
constexpr auto kAfterTelling = 30min;
constexpr auto kRefusalLife = 10s;

// So that a round stays short, and a new pod never waits long for the next.
constexpr std::size_t kWritesPerRound = 256;
constexpr std::size_t kEventsPerRound = 8;

bool is_event(const Step& step) {
  return step.method == "POST" && step.path.ends_with("/events");
}

// A PUT states a whole list, and is repeated in case someone else has changed it.
bool is_restatement(const Step& step) {
  return step.method == "PUT";
}

void record(const Step& step) {
  log::write(is_event(step) || is_restatement(step) ? log::Level::kDebug : log::Level::kInfo, step.summary);
}

// An event is the same whenever it is told.
std::string substance(const Step& step) {
  return is_event(step) ? "" : step.body.compact();
}

}  // namespace

RoundReport Reconciler::round(const Snapshot& cluster) {
  ++round_;
  again_ = false;
  if (Clock::now() >= read_again_at_) read_ledger();
  std::erase_if(attempts_, [now = Clock::now()](const auto& entry) { return entry.second.again_at <= now; });

  const Time now = os::wall_time();
  const auto uptime = std::chrono::floor<Duration>(Clock::now().time_since_epoch());
  Plan next = books_ ? plan({options_.scope, cluster, *books_, conditions_, standing_refusals(),
                             options_.node_grace, now, uptime})
                     : plan_without_ledger(options_.scope, cluster, now);
  conditions_ = std::move(next.conditions);
  for (const std::string& warning : next.warnings) warn(warning);
  if (options_.observe_only) {
    observe(next);
  } else {
    carry_out(next);
  }
  return {again_, books_.has_value(), next.fenced_nodes, next.waiting_pods,
          static_cast<int>(next.warnings.size())};
}

void Reconciler::read_ledger() {
  client::Outcome<Json> state = ledger_.state();
  read_again_at_ = Clock::now() + options_.interval;
  Result<Books> books = state ? read_books(*state) : fail("{}", state.error().message);
  if (!books) {
    warn("cannot read the ledger: " + books.error().message);
    books_.reset();
    return;
  }
  books_ = *std::move(books);
  if (state->set("time", Json()) != state_) ++ledger_changes_;
  state_ = *std::move(state);
}

// A refusal stands until the ledger changes, but always for the round that follows it.
Labels Reconciler::standing_refusals() {
  std::erase_if(refusals_, [this](const auto& entry) {
    const Refusal& refusal = entry.second;
    return refusal.round + 1 < round_ &&
           (refusal.ledger_changes != ledger_changes_ || Clock::now() - refusal.at > kRefusalLife);
  });
  Labels messages;
  for (const auto& [kind, refusal] : refusals_) messages[kind] = refusal.message;
  return messages;
}

void Reconciler::observe(const Plan& plan) {
  const auto say = [this](const Step& step) {
    const Step said{.key = "would " + step.summary};
    if (!is_due(said)) return;
    hold(said, kAfterTelling);
    log::info(said.key);
  };
  for (const Step& step : plan.writes) say(step);
  for (const Failure& failure : plan.failures) say(failure.step);
  for (const Release& release : plan.releases) say(release.step);
  for (const Drained& drained : plan.drained) say(drained.step);
  for (const Claim& claim : plan.claims) say(claim.step);
}

void Reconciler::carry_out(const Plan& plan) {
  write(plan.writes, kAfterSuccess, kWritesPerRound);
  const auto change_ledger = [this](const Step& step) {
    const auto outcome = send(step);
    if (!outcome) return;
    read_again_at_ = {};
    if (!*outcome) warn(fmt::format("cannot {}: {}", step.summary, outcome->error().message));
  };
  for (const Failure& failure : plan.failures) {
    if (is_due(failure.step) && is_confirmed(failure)) change_ledger(failure.step);
  }
  for (const Step& report : plan.reports) change_ledger(report);
  for (const Release& release : plan.releases) {
    if (is_due(release.step) && is_gone(release)) change_ledger(release.step);
  }
  for (const Drained& drained : plan.drained) {
    if (is_due(drained.step) && is_empty(drained.node)) change_ledger(drained.step);
  }
  for (const Claim& claim : plan.claims) make(claim);
  write(plan.events, kAfterTelling, kEventsPerRound);
}

void Reconciler::write(const std::vector<Step>& steps, Clock::duration quiet, std::size_t most) {
  std::vector<const Step*> due;
  std::vector<ApiCall> calls;
  for (const Step& step : steps) {
    if (due.size() == most) break;
    if (!is_due(step)) continue;
    due.push_back(&step);
    calls.push_back({step.method, step.path, step.body});
  }
  if (calls.empty() || !may_act_()) return;
  again_ = again_ || due.size() == most;

  const std::vector<Answer<>> answers = api_.call_all(calls);
  for (std::size_t index = 0; index < due.size(); ++index) {
    const Step& step = *due[index];
    const Answer<>& answer = answers[index];
    // Someone else was first, or the object has gone: the watch brings the news.
    const bool overtaken =
        !answer && (answer.error().conflict() || (answer.error().not_found() && !is_restatement(step)));
    const bool told_already = overtaken && is_event(step);
    hold(step, answer || told_already ? quiet : kAfterFailure);
    if (answer) {
      record(step);
    } else if (!overtaken) {
      warn(fmt::format("cannot {}: {}", step.summary, answer.error().message));
    }
  }
}

void Reconciler::make(const Claim& claim) {
  if (refusals_.contains(claim.kind)) return;
  const auto outcome = send(claim.step);
  if (!outcome || !books_) return;
  if (!*outcome) {
    attempts_.erase(claim.step.key);
    refusals_[claim.kind] = {outcome->error().message, round_, ledger_changes_, Clock::now()};
    return;
  }
  // The reply is all that admission needs, so only an adoption, which can add a member, costs a reading.
  const Result<Slot> slot = read_slot(**outcome);
  if (slot) books_->slots[slot->id] = *slot;
  if (!slot || !slot->ready || !claim.step.body["running_on"].is_null()) read_again_at_ = {};
}

// Gives nothing if the step was not sent. A failure other than a refusal ends this round's use of the ledger,
// since the step may have been taken after all.
std::optional<client::Outcome<Json>> Reconciler::send(const Step& step) {
  if (!books_ || !is_due(step) || !may_act_()) return std::nullopt;
  client::Outcome<Json> outcome = ledger_.send(step);
  hold(step, outcome && is_restatement(step) ? kAfterSuccess : kAfterFailure);
  if (outcome || outcome.error().kind == client::Failure::Kind::refused) {
    if (outcome) record(step);
    again_ = true;
    return outcome;
  }
  warn(fmt::format("cannot {}: {}", step.summary, outcome.error().message));
  books_.reset();
  read_again_at_ = {};
  return std::nullopt;
}

bool Reconciler::is_confirmed(const Failure& failure) {
  if (!books_) return false;
  const Answer<> object = api_.get(Node{.name = failure.node}.path());
  if (!object) return object.error().not_found() && failure.health == Health::lost;
  const Node node = read_node(*object);
  return diagnose(&node, *books_->island_of(failure.node)).health == failure.health &&
         (failure.health == Health::lost || is_empty(failure.node));
}

bool Reconciler::is_gone(const Release& release) {
  if (release.pod_path.empty()) return true;
  const Answer<> pod = api_.get(release.pod_path);
  return pod ? (*pod)["metadata"]["uid"].text() != release.pod_uid : pod.error().not_found();
}

bool Reconciler::is_empty(const std::string& node) {
  bool empty = true;
  const Answer<std::string> listed = api_.list(
      "/api/v1/pods?fieldSelector=" + http::percent_encode("spec.nodeName=" + node), [&](const Json& item) {
        const Pod pod = read_pod(item);
        empty = empty && (pod.finished || !pod.marked());
      });
  return listed && empty;
}

void Reconciler::warn(const std::string& message) {
  const Step said{.key = message};
  if (!is_due(said)) return;
  hold(said, kAfterTelling);
  log::warning(message);
}

bool Reconciler::is_due(const Step& step) const {
  const auto attempt = attempts_.find(step.key);
  return attempt == attempts_.end() || attempt->second.body != substance(step);
}

void Reconciler::hold(const Step& step, Clock::duration quiet) {
  attempts_[step.key] = {substance(step), Clock::now() + quiet};
}

}  // namespace berth::kube
