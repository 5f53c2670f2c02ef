#include "service/replication/election.h"

#include "base/os/log.h"
#include "base/os/wakeup.h"

namespace berth::service {
namespace {

constexpr std::chrono::milliseconds kInterval{250};
constexpr std::chrono::milliseconds kTimeAside = 4 * kInterval;

}  // namespace

void Election::stop() {
  thread_ = {};
  if (lease_) lease_->release();
  lease_.reset();
  const std::lock_guard lock(mutex_);
  holder_.reset();
}

Result<> Election::start(store::Lease lease) {
  lease_ = std::move(lease);
  BERTH_TRY(claim());
  thread_ = std::jthread([this](const std::stop_token& stop) { keep_claiming(stop); });
  return {};
}

void Election::stand_aside() {
  should_stand_aside_ = true;
}

std::optional<std::uint64_t> Election::tenure() const {
  const std::lock_guard lock(mutex_);
  return Clock::now() < held_until_ ? std::optional(tenure_) : std::nullopt;
}

bool Election::leads() const {
  const std::lock_guard lock(mutex_);
  return holder_ && holder_->is_us;
}

std::optional<std::string> Election::leader_url() const {
  const std::lock_guard lock(mutex_);
  if (!holder_ || holder_->is_us || holder_->url.empty()) return std::nullopt;
  return holder_->url;
}

std::optional<std::chrono::seconds> Election::since_another_led() const {
  const std::lock_guard lock(mutex_);
  if (!another_led_at_) return std::nullopt;
  return std::chrono::ceil<std::chrono::seconds>(Clock::now() - *another_led_at_);
}

Result<> Election::claim() {
  const Clock::time_point began = Clock::now();
  if (should_stand_aside_.exchange(false)) {
    lease_->release();
    aside_until_ = began + kTimeAside;
  }
  const bool contends = began >= aside_until_;
  Result<store::Lease::Holder> claimed = contends ? lease_->claim() : lease_->look();
  if (!contends && claimed && claimed->is_us) claimed = store::Lease::Holder();
  const auto holder = claimed ? std::optional(*claimed) : std::nullopt;
  std::unique_lock lock(mutex_);
  if (holder && holder == holder_ && !holder->is_us && holder->expires_ms != holder_->expires_ms) {
    another_led_at_ = began;
  }
  const bool changed = std::exchange(holder_, holder) != holder;
  const bool is_ours = holder && holder->is_us;
  const bool is_new_tenure = is_ours && Clock::now() >= held_until_;
  if (is_new_tenure) ++tenure_;
  held_until_ = is_ours ? began + store::Lease::kTerm : Clock::time_point();
  lock.unlock();
  if (changed || is_new_tenure) on_change_();
  if (!claimed) {
    if (changed) log::error("lost the database", {{"error", claimed.error().message}});
    return tl::unexpected(claimed.error());
  }
  if (changed) log::info("the writer is known", {{"url", claimed->url}, {"this_replica", claimed->is_us}});
  return {};
}

void Election::keep_claiming(const std::stop_token& stop) {
  while (os::sleep(kInterval, stop)) {
    static_cast<void>(claim());  // it logs what changes
  }
}

}  // namespace berth::service
