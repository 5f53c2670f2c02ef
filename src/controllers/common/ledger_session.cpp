#include "controllers/common/ledger_session.h"

namespace berth::controllers {

constexpr std::chrono::seconds kRefusalLife{10};

void LedgerSession::begin_round() {
  ++round_;
  answered_ = false;
  if (Clock::now() >= read_again_at_) read();
  // A refusal stands until the ledger changes, but always for the round that follows it.
  std::erase_if(refusals_, [this](const auto& entry) {
    const Refusal& refusal = entry.second;
    return refusal.round + 1 < round_ &&
           (refusal.ledger_changes != ledger_changes_ || Clock::now() - refusal.at > kRefusalLife);
  });
}

void LedgerSession::read() {
  client::Outcome<json::Value> state = client_.state();
  read_again_at_ = Clock::now() + interval_;
  Result<LedgerSnapshot> ledger = state ? read_ledger_snapshot(*state) : fail("{}", state.error().message);
  if (!ledger) {
    throttle_.warn("cannot read the ledger: " + ledger.error().message);
    snapshot_.reset();
    return;
  }
  snapshot_ = *std::move(ledger);
  state->as_object().erase("time");
  if (*state != state_) ++ledger_changes_;
  state_ = *std::move(state);
}

std::map<std::string, std::string, std::less<>> LedgerSession::refusals() const {
  std::map<std::string, std::string, std::less<>> messages;
  for (const auto& [group, refusal] : refusals_) messages[group] = refusal.message;
  return messages;
}

bool LedgerSession::send(const LedgerStep& step, const std::function<bool()>& confirmed) {
  const client::ApiRequest request = request_for(step, client_.cluster());
  std::string content = json::compact(request.body);
  if (!snapshot_ || !throttle_.is_due(request.path, content)) return false;
  if ((confirmed && !confirmed()) || !may_act_()) return false;
  // The list of nodes is repeated for ever, in case someone else has changed it.
  const bool routine = std::holds_alternative<api::NodeReport>(step);
  const bool quiet = routine || std::holds_alternative<api::QueueReport>(step);
  const auto outcome = exchange(step, quiet ? log::Level::kDebug : log::Level::kInfo);
  throttle_.hold(request.path, std::move(content),
                 routine && outcome && *outcome ? kAfterSuccess : kAfterFailure);
  read_again_at_ = {};
  if (outcome && !*outcome)
    throttle_.warn(fmt::format("cannot {}: {}", summary_of(step), outcome->error().message));
  return outcome && *outcome;
}

void LedgerSession::claim(const api::Claim& claim, const std::string& group) {
  const std::string key = "claim " + claim.pod.uid;
  std::string content = json::compact(json::encode(claim));
  if (!snapshot_ || refusals_.contains(group) || !throttle_.is_due(key, content) || !may_act_()) return;
  const auto outcome = exchange(claim, log::Level::kInfo);
  if (outcome && !*outcome) {
    refusals_[group] = {outcome->error().message, round_, ledger_changes_, Clock::now()};
    return;
  }
  throttle_.hold(key, std::move(content), kAfterFailure);
  if (!outcome) return;
  // The reply is all that admission needs, so only an adoption, which can add a member, costs a reading.
  const Result<PodSlot> slot = read_slot(**outcome);
  if (slot) snapshot_->slots[slot->id] = *slot;
  if (!slot || !slot->ready || claim.running_on) read_again_at_ = {};
}

// Gives the reply or the refusal. Any other failure ends this round's use of the ledger, since the step may
// have been taken after all.
std::optional<client::Outcome<json::Value>> LedgerSession::exchange(const LedgerStep& step,
                                                                    log::Level level) {
  client::Outcome<json::Value> outcome = client_.send(step);
  if (outcome) log::write(level, summary_of(step));
  if (outcome || outcome.error().kind == client::Failure::Kind::refused) {
    answered_ = true;
    return outcome;
  }
  throttle_.warn(fmt::format("cannot {}: {}", summary_of(step), outcome.error().message));
  snapshot_.reset();
  read_again_at_ = {};
  return std::nullopt;
}

}  // namespace berth::controllers
