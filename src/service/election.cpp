#include "service/election.h"

#include <condition_variable>

#include "os/log.h"

namespace berth::service {
namespace {

constexpr std::chrono::milliseconds kInterval{250};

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

bool Election::leads() const {
  const std::lock_guard lock(mutex_);
  return holder_ && holder_->is_us;
}

std::optional<std::string> Election::leader_url() const {
  const std::lock_guard lock(mutex_);
  if (!holder_ || holder_->is_us || holder_->url.empty()) return std::nullopt;
  return holder_->url;
}

Result<> Election::claim() {
  const Result<store::Lease::Holder> claimed = lease_->claim();
  const auto holder = claimed ? std::optional(*claimed) : std::nullopt;
  std::unique_lock lock(mutex_);
  const bool changed = std::exchange(holder_, holder) != holder;
  lock.unlock();
  if (changed) on_change_();
  if (!claimed) {
    if (changed) log::error("lost the database", {{"error", claimed.error().message}});
    return tl::unexpected(claimed.error());
  }
  if (changed) log::info("the writer is known", {{"url", claimed->url}, {"this_replica", claimed->is_us}});
  return {};
}

void Election::keep_claiming(const std::stop_token& stop) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    static_cast<void>(claim());  // it logs what changes
  }
}

}  // namespace berth::service
