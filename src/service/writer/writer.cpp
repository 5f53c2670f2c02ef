#include "service/writer/writer.h"

#include <exception>

#include "base/crypto/crypto.h"
#include "base/os/log.h"
#include "ledger/idle/no_shows.h"
#include "service/storage/stored.h"

namespace berth::service {
namespace {

constexpr Duration kRepliesAreKept = kDay + kHour;  // the hour is for clocks that differ
constexpr Milliseconds kDriverPatience = kMinute;
constexpr Milliseconds kSweepInterval{100};
constexpr Milliseconds kRoomInterval{1000};
constexpr std::size_t kRoomBytes = std::size_t{128} << 10;

// A sandbox's clock can be moved by years. It goes this many steps in a batch, so that others get a turn.
constexpr int kSandboxStepsPerBatch = 100;

// An account's admins share their tokens. Anyone else's are their own, so that they cannot spend another's.
std::string reply_name(const Request& request, bool as_admin) {
  const Principal& asker = request.principal;
  const std::string holder = as_admin ? asker.account : asker.account + ":" + asker.user;
  return crypto::sha256(holder + "/" + request.retry->token).substr(0, 20);
}

// The asker's role may have changed since the first try, so this looks under each name that they have had.
std::optional<KeptReply> find_kept_reply(Work& work, const Request& request, const User* user) {
  const Principal& asker = request.principal;
  const bool changed_role = user != nullptr && user->changed_role;
  if (!asker.is_admin() || changed_role) {
    if (const auto own = work.document(kReplies, reply_name(request, false)))
      return decode_document<KeptReply>(*own);
    if (user != nullptr && !changed_role) return std::nullopt;
  }
  const auto shared = work.document(kReplies, reply_name(request, true));
  if (!shared) return std::nullopt;
  KeptReply kept = decode_document<KeptReply>(*shared);
  // One from before there were users may be anyone's.
  const bool is_anothers = !kept.user.empty() && kept.user != asker.user;
  if (is_anothers && !asker.is_admin()) return std::nullopt;
  return kept;
}

std::string digest_of(const Request& request) {
  return crypto::sha256(request.action + "\n" + request.retry->parameters).substr(0, 20);
}

// The listener let the request in by what its key was then. After a change of role, a retry is judged afresh.
// Gives the key's user, if it has one.
Result<const User*, RequestError> judge_again(const Memory& memory, const Principal& principal) {
  if (principal.key_id.empty()) return nullptr;
  const AccessKey* key = memory.directory.find_key(principal.key_id);
  if (key == nullptr || key->expires_at <= memory.time.now())
    return tl::unexpected(RequestError::unknown_key);
  if (!key->cluster.empty()) return nullptr;
  const User* user = memory.directory.find_user(key->owner());
  if (user->confirmed_until <= memory.time.now()) return tl::unexpected(RequestError::unconfirmed);
  if (user->role != principal.role) return tl::unexpected(RequestError::unavailable);
  return user;
}

}  // namespace

Writer::Writer(const Dependencies& dependencies, const Retention& retention)
    : dependencies_(dependencies), pruner_(retention) {}

Result<> Writer::load(std::string_view replica, Duration longest_gap) {
  unload();
  if (const Result<> taken = dependencies_.store.take_over(replica); !taken) {
    recover_from(taken.error());
    return memory_ ? Result<>() : taken;
  }
  BERTH_TRY(load_memory(longest_gap));
  patient_until_ = dependencies_.clock.uptime() + kDriverPatience;
  const Result<> caught_up = run_batch({});
  return memory_ ? Result<>() : caught_up;
}

Result<> Writer::load_memory(Duration longest_gap) {
  memory_ = BERTH_TRY(Memory::load(dependencies_));
  const Time last = memory_->ledger.state().now();
  if (time_) time_->read(dependencies_.clock);
  // Uptime says more than the store can, unless another replica has taken the ledger further.
  if (!time_ || time_->steady() < last - Timekeeper::kLargestStep) {
    // Format 1's writer did not store its time while idle, so its last write may be long past.
    if (!memory_->stored_hold) longest_gap = Timekeeper::kLongestDowntime;
    time_.emplace(dependencies_.clock, last, memory_->stored_hold.value_or(Timekeeper::Hold()), longest_gap);
  }
  memory_->time = *time_;
  has_been_down_ = !memory_->head.sandbox;
  read_clock();
  memory_->loaded_at = memory_->time.now();
  return {};
}

// Throws memory away. Only on a full disk is it loaded again at once, to be read.
void Writer::recover_from(const Error& failure) {
  if (!sql::is_disk_full(failure)) return unload();
  for (Worker* worker : workers()) worker->abandon();
  memory_.reset();
  dependencies_.store.disconnect();
  if (!load_memory(Timekeeper::kLongestDowntime)) return unload();
  memory_->disk_full = true;
  keyring_.close();
  keyring_.update(*memory_, {});
  if (statistics_.disk_full.exchange(1) == 0) {
    log::error("the disk is full; only reads are answered until there is room", {{"error", failure.message}});
    look_for_room_at_ = dependencies_.clock.uptime() + kRoomInterval;
  }
  report_clock();
  for (HeldAnswer& answer : std::exchange(answers_, {})) answer.done(tl::unexpected(RequestError::disk_full));
}

// A few bytes of room would only fail the next batch, so this writes a good many. They expire at once.
void Writer::look_for_room() {
  store::Store& store = dependencies_.store;
  look_for_room_at_ = dependencies_.clock.uptime() + kRoomInterval;
  if (store.take_over()) {
    store.write(dependencies_.vault.seal(kServer, "room", std::string(kRoomBytes, '\0'), Time{}));
    // Connecting afresh empties the write-ahead log of them.
    memory_->disk_full = !store.commit() || !store.take_over();
  }
  if (memory_->disk_full) ++statistics_.failed_commits;
}

void Writer::unload() {
  keyring_.close();
  for (HeldAnswer& answer : std::exchange(answers_, {}))
    answer.done(tl::unexpected(RequestError::unavailable));
  for (Worker* worker : workers()) worker->abandon();
  memory_.reset();
  dependencies_.store.disconnect();
}

void Writer::follow(Follower follower) {
  if (memory_) followers_.add(std::move(follower));
}

Result<> Writer::run_batch(std::vector<Request> requests) {
  for (Request& request : requests) {
    answers_.push_back({std::move(request.done), tl::unexpected(RequestError::unavailable)});
  }
  if (Result<> committed = decide_and_commit(requests); !committed) {
    if (memory_) ++statistics_.failed_commits;
    recover_from(committed.error());
    return committed;
  }
  report_clock();
  const bool arrived = clock_has_arrived();
  for (HeldAnswer& answer : std::exchange(answers_, {})) {
    if (answer.waits_for_clock && !arrived) {
      answers_.push_back(std::move(answer));
    } else {
      answer.done(std::move(answer.outcome));
    }
  }
  for (Worker* worker : workers()) {
    if (!memory_->disk_full || worker == &followers_) worker->proceed(*memory_);
  }
  return {};
}

Result<> Writer::decide_and_commit(const std::vector<Request>& requests) {
  if (!memory_) return fail("the ledger is not loaded");
  if (memory_->disk_full && look_for_room_at_ <= dependencies_.clock.uptime()) look_for_room();
  if (memory_->disk_full) return answer_reads(requests);
  memory_->ledger.upgrade();
  if (has_been_down_) note_outage();
  // What a driver did before now should count before anything that falls due now.
  drivers_.prepare(*memory_);
  sandbox_steps_left_ = kSandboxStepsPerBatch;
  catch_up();
  tend_directory(*memory_);
  auto answer = answers_.end() - std::ssize(requests);
  for (const Request& request : requests) {
    BERTH_TRY(decide(request, *answer++));
    if (has_been_down_) note_outage();
    catch_up();
  }
  for (Worker* worker : workers()) worker->prepare(*memory_);
  for (const std::string& fault : memory_->ledger.take_faults()) {
    ++statistics_.internal_errors;
    log::error("a timer or the wait list met a bug; all else goes on", {{"error", fault}});
  }
  if (memory_->batch.has_writes && sweep_at_ <= dependencies_.clock.uptime()) {
    dependencies_.store.erase_expired_documents(memory_->time.now());
    sweep_at_ = dependencies_.clock.uptime() + kSweepInterval;
  }

  const auto began = std::chrono::steady_clock::now();  // for metrics alone
  const Batch batch = BERTH_TRY(memory_->commit());
  if (on_commit_) on_commit_(memory_->head);
  if (batch.has_writes) {
    ++statistics_.commits;
    statistics_.commit_microseconds +=
        (std::chrono::steady_clock::now() - began) / std::chrono::microseconds(1);
  }
  statistics_.events += batch.events;
  statistics_.set_aside = memory_->ledger.state().set_aside().size();
  statistics_.waiting_requests = memory_->ledger.state().waiting().size();
  keyring_.update(*memory_, batch);
  if (statistics_.disk_full.exchange(0) == 1) log::warning("the disk has room again");
  return {};
}

// Most changes come with a token, and are refused unseen. One that does not costs a reload.
Result<> Writer::answer_reads(const std::vector<Request>& requests) {
  read_clock();
  auto answer = answers_.end() - std::ssize(requests);
  for (const Request& request : requests) {
    BERTH_TRY(decide(request, *answer++));
    if (memory_->batch.has_writes || memory_->head != memory_->stored_head)
      return tl::unexpected(sql::disk_full());
  }
  followers_.prepare(*memory_);
  return {};
}

// An error means that the batch holds half of something, and must not be committed.
Result<> Writer::decide(const Request& request, HeldAnswer& answer) {
  const auto user = judge_again(*memory_, request.principal);
  if (!user) {
    answer.outcome = tl::unexpected(user.error());
    return {};
  }
  Work work(*memory_, request);
  const Result<> ran = run(work, request, *user, answer);
  if (ran) return {};
  log::error("request failed",
             {{"request_id", request.id}, {"action", request.action}, {"error", ran.error().message}});
  answer.outcome = tl::unexpected(work.failed_read_ ? RequestError::unavailable : RequestError::internal);
  if (!work.failed_read_) ++statistics_.internal_errors;
  work.flush();
  return work.changed_ ? ran : Result<>();
}

Result<> Writer::run(Work& work, const Request& request, const User* user, HeldAnswer& answer) {
  if (std::optional<Reply> refusal = request.turn_away ? request.turn_away(work) : std::nullopt) {
    if (work.failed_read_) return tl::unexpected(*work.failed_read_);
    answer.outcome = *std::move(refusal);
    return {};
  }
  const Principal& asker = request.principal;
  if (std::optional<KeptReply> kept = request.retry ? find_kept_reply(work, request, user) : std::nullopt) {
    if (work.failed_read_) return tl::unexpected(*work.failed_read_);
    answer.outcome = tl::unexpected(RequestError::token_reused);
    if (kept->request_digest != digest_of(request) || (kept->user != asker.user && !asker.is_admin()))
      return {};
    ++statistics_.replays;
    answer.outcome = std::move(kept->reply);
    // It may be the move that the clock is still making.
    answer.waits_for_clock = memory_->ledger.state().now() < memory_->head.clock_target;
    return {};
  }
  if (work.failed_read_) return tl::unexpected(*work.failed_read_);
  if (request.retry && memory_->disk_full) {
    answer.outcome = tl::unexpected(RequestError::disk_full);
    return {};
  }

  try {
    answer.outcome = request.run(work);
  } catch (const std::exception& thrown) {
    return fail("{}", thrown.what());
  }
  if (work.failed_read_) return tl::unexpected(*work.failed_read_);
  const bool succeeded = answer.outcome->status / 100 == 2;
  work.finish(succeeded);
  if (request.retry && succeeded) {
    // By the later clock, so that neither correcting nor confirming the machine's ends it early.
    const Time now = std::max(memory_->time.wall(), memory_->time.steady());
    memory_->put_document(kReplies, reply_name(request, asker.is_admin()),
                          store::encode(KeptReply{digest_of(request), *answer.outcome, asker.user}),
                          now + kRepliesAreKept);
  }
  if (work.moved_clock_) {
    answer.waits_for_clock = true;
    patient_until_ = dependencies_.clock.uptime() + kDriverPatience;
  }
  return {};
}

void Writer::read_clock() {
  memory_->time.read(dependencies_.clock);
  if (memory_->head.sandbox) memory_->time.confirm();  // its ledger is in no danger
}

void Writer::report_clock() {
  using enum ClockReport::Status;
  time_ = memory_->time;
  steady_offset_ = time_->steady_offset();
  const ClockReport report = memory_->clock_report(*time_);
  const Time now = memory_->ledger.state().now();
  const auto apart = static_cast<std::uint64_t>(std::chrono::abs(report.machine_time - now).count());
  statistics_.clock_ahead_seconds = report.status == held ? apart : 0;
  statistics_.clock_behind_seconds = report.status == behind ? apart : 0;
  if (std::exchange(clock_status_, report.status) == report.status) return;
  std::string_view news = "this machine's clock and the ledger's agree again";
  if (report.status == held) {
    news =
        "this machine's clock has leapt ahead and is held; correct it, or run `berth admin clock --confirm`";
  } else if (report.status == behind) {
    news = "this machine's clock has gone back; the ledger stands still until it is corrected or catches up";
  }
  log::write(report.status == ok ? log::Level::kWarning : log::Level::kError, news,
             {{"machine_time", format_time(report.machine_time)},
              {"ledger_time", format_time(now)},
              {"selling", report.selling}});
}

Time Writer::steady_time() const {
  const Milliseconds offset = steady_offset_;
  if (offset == kNever) return dependencies_.clock.now();
  return Time(std::chrono::floor<Duration>(dependencies_.clock.uptime() + offset));
}

void Writer::note_outage() {
  read_clock();
  const Timekeeper& time = memory_->time;
  // After a gap too long to believe, the outage lasts until the machine's clock is confirmed or corrected.
  has_been_down_ = time.hold().after_gap;
  const ledger::Counters& counters = memory_->ledger.state().counters();
  if (has_been_down_ && counters.down_until > time.now()) return;
  const ledger::NoteOutage outage{has_been_down_ ? time.wall() : time.now()};
  static_cast<void>(memory_->ledger.execute(outage));  // it is never refused
  memory_->save_changes();
}

// One instant at a time, so that a long catch-up never piles up in memory.
void Writer::catch_up() {
  read_clock();
  const ledger::State& state = memory_->ledger.state();
  const Time target = memory_->head.sandbox ? memory_->head.clock_target : memory_->time.now();
  while (state.now() < target && !waits_for_drivers()) {
    if (memory_->head.sandbox && sandbox_steps_left_-- <= 0) return;
    memory_->ledger.advance_to(std::clamp(state.next_due(), state.now() + Duration(1), target));
    memory_->save_changes();
  }
}

bool Writer::waits_for_drivers() const {
  return memory_->head.sandbox && dependencies_.clock.uptime() < patient_until_ &&
         has_driver_orders(memory_->ledger.state());
}

bool Writer::clock_has_arrived() const {
  return memory_->ledger.state().now() >= memory_->head.clock_target && !waits_for_drivers() &&
         !statements_.is_closing();
}

Milliseconds Writer::next_due() const {
  if (!memory_) return kNever;
  const ledger::State& state = memory_->ledger.state();
  if (memory_->disk_full) return std::min(look_for_room_at_, followers_.next_due());
  Milliseconds due = std::min({use_.next_due(), drivers_.next_due(), webhooks_.next_due(), mail_.next_due(),
                               statements_.next_due(), followers_.next_due(), pruner_.next_due()});
  if (!memory_->head.sandbox) {
    Timekeeper reading = memory_->time;
    reading.read(dependencies_.clock);
    if (memory_->clock_report(reading).status != clock_status_) return {};
    due = std::min(due, reading.uptime_at(state.next_due()));
  } else if (!answers_.empty() || state.now() < memory_->head.clock_target) {
    due = std::min(due, waits_for_drivers() ? patient_until_ : Milliseconds());
  }
  return due;
}

}  // namespace berth::service
