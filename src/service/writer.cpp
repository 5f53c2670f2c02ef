#include "service/writer.h"

#include <exception>

#include "crypto/crypto.h"
#include "os/log.h"
#include "service/stored.h"

namespace berth::service {
namespace {

constexpr Duration kRepliesAreKept = kDay + kHour;  // the hour is for clocks that differ
constexpr Milliseconds kDriverPatience = kMinute;
constexpr Milliseconds kSweepInterval{100};

std::string reply_name(const Request& request) {
  return crypto::sha256(request.actor.account + "/" + request.retry->token).substr(0, 20);
}

std::string digest_of(const Request& request) {
  return crypto::sha256(request.action + "\n" + request.retry->parameters).substr(0, 20);
}

}  // namespace

Writer::Writer(const Parts& parts) : parts_(parts) {}

Result<> Writer::load(std::string_view replica) {
  unload();
  BERTH_TRY(parts_.store.take_over(replica));
  memory_ = BERTH_TRY(Memory::load(parts_));
  patient_until_ = parts_.clock.uptime() + kDriverPatience;
  return run_batch({});
}

void Writer::unload() {
  keyring_.close();
  for (Answer& answer : std::exchange(answers_, {})) answer.done(tl::unexpected(Failure::unavailable));
  for (Errand* errand : errands()) errand->abandon();
  memory_.reset();
  parts_.store.disconnect();
}

void Writer::follow(Follower follower) {
  if (memory_) followers_.add(std::move(follower));
}

Result<> Writer::run_batch(std::vector<Request> requests) {
  tally_.requests += requests.size();
  for (Request& request : requests) {
    answers_.push_back({std::move(request.done), tl::unexpected(Failure::unavailable)});
  }
  if (Result<> committed = decide_and_commit(requests); !committed) {
    if (memory_) ++tally_.failed_commits;
    unload();
    return committed;
  }
  const bool arrived = clock_has_arrived();
  for (Answer& answer : std::exchange(answers_, {})) {
    if (answer.waits_for_clock && !arrived) {
      answers_.push_back(std::move(answer));
    } else {
      answer.done(std::move(answer.outcome));
    }
  }
  for (Errand* errand : errands()) errand->proceed(*memory_);
  return {};
}

Result<> Writer::decide_and_commit(const std::vector<Request>& requests) {
  if (!memory_) return fail("the ledger is not loaded");
  // What a driver did before now should count before anything that falls due now.
  drivers_.prepare(*memory_);
  catch_up();
  auto answer = answers_.end() - std::ssize(requests);
  for (const Request& request : requests) {
    BERTH_TRY(decide(request, *answer++));
    catch_up();
  }
  for (Errand* errand : errands()) errand->prepare(*memory_);
  if (memory_->batch.has_writes && sweep_at_ <= parts_.clock.uptime()) {
    parts_.store.erase_expired_documents(parts_.clock.now());
    sweep_at_ = parts_.clock.uptime() + kSweepInterval;
  }

  const auto began = std::chrono::steady_clock::now();  // for metrics alone
  const Batch batch = BERTH_TRY(memory_->commit());
  if (on_commit_) on_commit_(memory_->head);
  if (batch.has_writes) {
    ++tally_.commits;
    tally_.commit_microseconds += (std::chrono::steady_clock::now() - began) / std::chrono::microseconds(1);
  }
  tally_.events += batch.events;
  keyring_.update(*memory_, batch);
  return {};
}

// An error means that the batch holds half of something, and must not be committed.
Result<> Writer::decide(const Request& request, Answer& answer) {
  if (!request.actor.key_id.empty() && !memory_->keys.contains(request.actor.key_id)) {
    answer.outcome = tl::unexpected(Failure::unknown_key);
    return {};
  }
  Work work(*memory_, request);
  const Result<> ran = run(work, request, answer);
  if (ran) return {};
  log::error("request failed",
             {{"request_id", request.id}, {"action", request.action}, {"error", ran.error().message}});
  answer.outcome = tl::unexpected(work.failed_read_ ? Failure::unavailable : Failure::internal);
  work.flush();
  return work.changed_ ? ran : Result<>();
}

Result<> Writer::run(Work& work, const Request& request, Answer& answer) {
  const std::string name = request.retry ? reply_name(request) : "";
  if (const auto value = request.retry ? work.document(kReplies, name) : std::nullopt) {
    KeptReply kept = decode_document<KeptReply>(*value);
    answer.outcome = tl::unexpected(Failure::token_reused);
    if (kept.request_digest != digest_of(request)) return {};
    ++tally_.replays;
    answer.outcome = std::move(kept.reply);
    // It may be the move that the clock is still making.
    answer.waits_for_clock = memory_->ledger.state().now() < memory_->head.clock_target;
    return {};
  }
  if (work.failed_read_) return tl::unexpected(*work.failed_read_);

  try {
    answer.outcome = request.run(work);
  } catch (const std::exception& thrown) {
    return fail("{}", thrown.what());
  }
  if (work.failed_read_) return tl::unexpected(*work.failed_read_);
  const bool succeeded = answer.outcome->status / 100 == 2;
  work.finish(succeeded);
  if (request.retry && succeeded) {
    memory_->put_document(kReplies, name, store::encode(KeptReply{digest_of(request), *answer.outcome}),
                          parts_.clock.now() + kRepliesAreKept);
  }
  if (work.moved_clock_) {
    answer.waits_for_clock = true;
    patient_until_ = parts_.clock.uptime() + kDriverPatience;
  }
  return {};
}

// One instant at a time, so that a long catch-up never piles up in memory.
void Writer::catch_up() {
  const ledger::State& state = memory_->ledger.state();
  const Time target = memory_->head.sandbox ? memory_->head.clock_target : parts_.clock.now();
  while (state.now() < target && !waits_for_drivers()) {
    memory_->ledger.advance_to(std::clamp(state.next_due(), state.now() + Duration(1), target));
    memory_->save_changes();
  }
}

bool Writer::waits_for_drivers() const {
  return memory_->head.sandbox && parts_.clock.uptime() < patient_until_ &&
         has_driver_orders(memory_->ledger.state());
}

bool Writer::clock_has_arrived() const {
  return memory_->ledger.state().now() >= memory_->head.clock_target && !waits_for_drivers();
}

Milliseconds Writer::next_due() const {
  if (!memory_) return kNever;
  const ledger::State& state = memory_->ledger.state();
  Milliseconds due = std::min({drivers_.next_due(), webhooks_.next_due(), followers_.next_due()});
  if (!memory_->head.sandbox) {
    due = std::min(due, parts_.clock.uptime() + (state.next_due() - parts_.clock.wall()));
  } else if (!answers_.empty() || state.now() < memory_->head.clock_target) {
    due = std::min(due, waits_for_drivers() ? patient_until_ : Milliseconds());
  }
  return due;
}

}  // namespace berth::service
