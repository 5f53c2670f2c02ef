#include "service/followers.h"

namespace berth::service {
namespace {

constexpr std::size_t kPageSize = 500;
constexpr Milliseconds kKeepAlive{15'000};

// Between full pages, so that a long backlog neither holds up requests nor floods its reader.
constexpr Milliseconds kPause{25};

}  // namespace

void Followers::add(Follower follower) {
  feeds_.push_back({.follower = std::move(follower)});
}

void Followers::prepare(Memory& memory) {
  const Milliseconds now = memory.clock.uptime();
  for (Feed& feed : feeds_) {
    feed.behind = feed.behind || memory.batch.has_events_for(feed.follower.account);
    if (!feed.behind || feed.read_at > now) continue;
    auto page = memory.events({feed.follower.account, feed.follower.after, kPageSize});
    if (!page) {
      // A failure of the store's own also fails the commit. One bad row should cost only its readers.
      feed.follower.deliver = nullptr;
      continue;
    }
    feed.page = *std::move(page);
    feed.behind = feed.page.size() == kPageSize;
    if (feed.behind) feed.read_at = now + kPause;
  }
}

void Followers::proceed(const Memory& memory) {
  const Milliseconds now = memory.clock.uptime();
  feeds_.remove_if([&](Feed& feed) {
    Follower& follower = feed.follower;
    if (!follower.deliver || (!follower.key_id.empty() && !memory.keys.contains(follower.key_id)))
      return true;
    if (feed.keep_alive_at == kNever) feed.keep_alive_at = now + kKeepAlive;
    if (feed.page.empty() && feed.keep_alive_at > now) return false;
    feed.keep_alive_at = now + kKeepAlive;
    if (!feed.page.empty()) follower.after = feed.page.back().serial;
    return !follower.deliver(std::exchange(feed.page, {}));
  });
  tally_.followers = feeds_.size();
}

void Followers::abandon() {
  feeds_.clear();
  tally_.followers = 0;
}

Milliseconds Followers::next_due() const {
  Milliseconds due = kNever;
  for (const Feed& feed : feeds_) due = std::min(due, feed.behind ? feed.read_at : feed.keep_alive_at);
  return due;
}

}  // namespace berth::service
