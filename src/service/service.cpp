#include "service/service.h"

#include <atomic>
#include <future>
#include <thread>

#include "base/core/text.h"
#include "base/os/log.h"
#include "ledger/billing/billing.h"
#include "service/real_world.h"
#include "service/replication/election.h"
#include "service/storage/admin.h"
#include "service/storage/high_water.h"
#include "service/storage/opening.h"
#include "service/writer/inbox.h"
#include "service/writer/writer.h"
#include "store/read_ahead.h"

namespace berth::service {
namespace {

constexpr Milliseconds kLongestSleep{1000};
constexpr Milliseconds kReloadInterval{500};

// Even an idle ledger stores its time this often, so that the next writer can tell how long it was down.
constexpr Duration kHeartbeat = kMinute;

// Gives the writer a thread, a queue and the real world.
class RunningService final : public Service {
 public:
  explicit RunningService(Options options) : options_(std::move(options)), inbox_(options_.max_queued) {}
  ~RunningService() override { RunningService::stop(); }

  Result<> open() {
    opened_.emplace(BERTH_TRY(open_folder(options_, clock_, *effects_)));
    writer_.emplace(Dependencies{*opened_->store, opened_->vault, clock_, *effects_}, options_.retention);
    if (has_replicas()) return {};
    high_water_ = BERTH_TRY(HighWaterMark::open(opened_->folder, opened_->head.batches));
    writer_->on_commit([this](const store::Head& head) { high_water_.raise(head.batches); });
    const auto readers = store::read_ahead(opened_->folder.connector());
    return spawn_writer();
  }

  Result<> start(std::string url) override {
    if (has_replicas()) {
      // Copied folders and shared addresses are common, so only a random name is sure to be ours alone.
      replica_ = to_hex(effects_->random_bytes(8));
      BERTH_TRY(
          election_.start({opened_->folder.connector(options_.database_url), replica_, std::move(url)}));
      BERTH_TRY(spawn_writer());
    }
    release_writer();
    return {};
  }

  void stop() override {
    inbox_.close();
    release_writer();
    if (thread_.joinable()) thread_.join();
    if (writer_) write();  // what was submitted to a service that never started
    effects_.reset();
    backup_thread_ = {};
    election_.stop();
  }

  void submit(Request request) override {
    const std::optional<RequestError> refused = inbox_.offer(request);
    if (!refused) return;
    if (refused == RequestError::overloaded) ++writer_->statistics().overloads;
    request.done(tl::unexpected(*refused));
  }

  void follow(Follower follower) override {
    inbox_.defer([this, follower = std::move(follower)]() mutable { writer_->follow(std::move(follower)); });
  }

  Result<Credential, RequestError> find_credential(std::string_view key_id) const override {
    Result<Credential, RequestError> found = writer_->keyring().find(key_id);
    // A key that is found is checked again in its batch. One that is not may be a successor's.
    if (!found && has_replicas() && election_.tenure() != checked_tenure_.load())
      return tl::unexpected(RequestError::unavailable);
    return found;
  }

  std::string mac_key(std::string_view purpose) const override {
    return opened_->vault.key_for(fmt::format("mac/{}", purpose));
  }

  bool is_sandbox() const override { return opened_->head.sandbox; }
  Time steady_time() const override { return writer_->steady_time(); }
  bool is_ready() const override { return writer_->keyring().is_open() || writer_url(); }

  std::optional<std::string> writer_url() const override { return election_.leader_url(); }

  void backup(std::function<void(Result<std::string>)> done) override {
    if (backing_up_.exchange(true))
      return done(fail("a backup is being made already; try again when it is done"));
    const std::lock_guard lock(backup_mutex_);
    backup_thread_ = std::jthread([this, done = std::move(done)](const std::stop_token& stop) {
      Result<std::string> path =
          back_up(opened_->folder.path(), options_.database_url, std::min(clock_.now(), steady_time()), stop);
      backing_up_ = false;
      done(std::move(path));
    });
  }

  const Statistics& statistics() const override { return writer_->statistics(); }
  std::size_t queued_requests() const override { return inbox_.queued(); }

 private:
  bool has_replicas() const { return !options_.database_url.empty(); }

  bool leads() const { return !has_replicas() || election_.leads(); }

  // The allocator keeps a heap for each thread. If another thread loaded the ledger, the writer could never
  // reuse what finished bookings free.
  Result<> spawn_writer() {
    std::promise<Result<>> loaded;
    std::future<Result<>> outcome = loaded.get_future();
    thread_ = std::jthread([this, loaded = std::move(loaded)]() mutable {
      loaded.set_value(leads() ? take_office() : Result<>());
      released_.wait(false);
      write();
    });
    return outcome.get();
  }

  void release_writer() {
    released_ = true;
    released_.notify_one();
  }

  Result<> take_office() {
    const std::optional<std::uint64_t> tenure = election_.tenure();
    // A replica that watched its predecessor at work knows that the ledger has not been down for long.
    const Duration longest_gap = election_.since_another_led().value_or(Timekeeper::kLongestDowntime);
    BERTH_TRY(writer_->load(replica_, std::min(longest_gap + kHeartbeat, Timekeeper::kLongestDowntime)));
    checked_tenure_ = tenure.value_or(0);
    BERTH_TRY(renew_meters());
    return apply_fleet_file();
  }

  // An older version's meters count less than this one's. On a full disk they wait for the next start.
  Result<> renew_meters() {
    if (writer_->memory()->disk_full) return {};
    const auto renew = [](Work& work) {
      return Reply{.status = work.execute(ledger::RenewMeters{}) ? 200 : 409};
    };
    const Result<> committed =
        writer_->run_batch({{.action = "RenewMeters", .run = renew, .done = [](const Answer&) {}}});
    return writer_->memory() != nullptr ? Result<>() : committed;
  }

  // If the fleet is refused, the writer stays loaded with the old one. On a full disk, the file waits for
  // room.
  Result<> apply_fleet_file() {
    std::optional<FleetFile>& file = opened_->changed_fleet;
    if (!file || writer_->memory()->disk_full) return {};
    if (writer_->memory()->head.fleet_file_digest != opened_->head.fleet_file_digest) return {};
    // It stays so if the ledger meets a bug.
    ledger::Decision<> decision =
        ledger::refuse(ledger::Code::incorrect_state, "an internal error; see the log");
    const auto apply = [&](Work& work) {
      decision = work.change_fleet(file->fleet);
      if (!decision) return Reply{.status = 409};
      work.memory().head.fleet_file_digest = file->digest;
      work.audit("fleet", options_.fleet_file);
      return Reply{};
    };
    const Result<> committed =
        writer_->run_batch({{.action = "ApplyFleetFile", .run = apply, .done = [](const Answer&) {}}});
    if (!committed) return writer_->memory() != nullptr ? Result<>() : committed;
    const std::string digest = std::exchange(file, std::nullopt)->digest;
    if (!decision)
      return fail("{} cannot replace the present fleet: {}", options_.fleet_file, decision.error().message);
    return has_replicas() ? note_fleet_file(opened_->folder, digest) : Result<>();
  }

  void write() {
    for (bool last = false; !last;) {
      const Milliseconds now = clock_.uptime();
      const Milliseconds due = writer_->memory() != nullptr || !leads() ? writer_->next_due() : reload_at_;
      Inbox::Mail mail = inbox_.take(std::clamp(due, now, now + kLongestSleep) - now);
      last = mail.last;
      for (const auto& task : std::exchange(mail.tasks, {})) task();
      if (!last) follow_the_lease();
      if (mail.requests.empty() && (last || std::min(writer_->next_due(), beat_at_) > clock_.uptime()))
        continue;
      beat_at_ = clock_.uptime() + kHeartbeat;
      const bool was_loaded = writer_->memory() != nullptr;
      const Result<> committed = writer_->run_batch(std::move(mail.requests));
      if (was_loaded && !committed && writer_->memory() == nullptr) {
        log::error("a batch failed; reloading the ledger", {{"error", committed.error().message}});
      }
    }
    writer_->unload();
  }

  void follow_the_lease() {
    const bool loaded = writer_->memory() != nullptr;
    if (!leads()) {
      if (loaded) writer_->unload();
      return;
    }
    if (loaded) {
      const Result<> applied = apply_fleet_file();
      if (!applied) log::error("cannot apply the fleet file", {{"error", applied.error().message}});
      return check_tenure();
    }
    if (reload_at_ > clock_.uptime()) return;
    const Result<> taken = take_office();
    reload_at_ = clock_.uptime() + kReloadInterval;
    if (!taken) log::error("cannot take up the ledger", {{"error", taken.error().message}});
    if (writer_->memory() != nullptr) return log::info("the ledger is loaded");
    election_.stand_aside();
  }

  // Another replica may have written while the lease had lapsed. If so, even an empty batch fails.
  void check_tenure() {
    const std::optional<std::uint64_t> tenure = election_.tenure();
    if (tenure && *tenure != checked_tenure_ && writer_->run_batch({})) checked_tenure_ = *tenure;
  }

  Options options_;
  RealClock clock_;
  Inbox inbox_;
  std::unique_ptr<RealEffects> effects_ =
      std::make_unique<RealEffects>([this](std::function<void()> task) { inbox_.defer(std::move(task)); });
  std::optional<Opened> opened_;
  HighWaterMark high_water_;
  std::optional<Writer> writer_;
  std::string replica_;  // our name on the lease
  Election election_{[this] { inbox_.defer([] {}); }};
  std::atomic<std::uint64_t> checked_tenure_ = 0;  // in which memory is known to be the latest
  Milliseconds reload_at_{};
  Milliseconds beat_at_{};
  std::atomic<bool> released_ = false;
  std::jthread thread_;

  std::atomic<bool> backing_up_ = false;
  std::mutex backup_mutex_;
  std::jthread backup_thread_;
};

}  // namespace

Result<std::unique_ptr<Service>> Service::open(Options options) {
  auto service = std::make_unique<RunningService>(std::move(options));
  BERTH_TRY(service->open());
  return service;
}

}  // namespace berth::service
