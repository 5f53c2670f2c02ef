#include "service/history/followers.h"

namespace berth::service {
namespace {

constexpr std::size_t kPageSize = 500;
constexpr Milliseconds kKeepAlive{15'000};

// Between full pages, so that a long backlog neither holds up requests nor floods its reader.
constexpr Milliseconds kPause{25};

// However many followers are behind, a batch reads about this many events. A query counts as a few.
constexpr std::size_t kEventsPerBatch = 1000;
constexpr std::size_t kCostOfQuery = 4;

bool may_still_follow(const Memory& memory, const Follower& follower) {
  if (follower.key_id.empty()) return true;
  const AccessKey* key = memory.directory.find_key(follower.key_id);
  if (key == nullptr || memory.directory.lapses_at(*key) <= memory.time.now()) return false;
  return follower.account == key->account || memory.directory.principal_of(*key).sees_all();
}

}  // namespace

void Followers::add(Follower follower) {
  feeds_.push_back({.follower = std::move(follower)});
}

void Followers::prepare(Memory& memory) {
  const Milliseconds now = memory.clock.uptime();
  std::size_t spent = 0;
  auto first_unserved = feeds_.end();
  for (auto next = feeds_.begin(); next != feeds_.end(); ++next) {
    Feed& feed = *next;
    feed.behind = feed.behind || memory.batch.has_events_for(feed.follower.account);
    if (!feed.behind || feed.read_at > now) continue;
    if (spent >= kEventsPerBatch) {
      if (first_unserved == feeds_.end()) first_unserved = next;
      continue;
    }
    auto page = memory.events({feed.follower.account, feed.follower.after, kPageSize});
    if (!page) {
      // A failure of the store's own also fails the commit. One bad row should cost only its readers.
      feed.follower.deliver = nullptr;
      continue;
    }
    feed.page = *std::move(page);
    feed.behind = feed.page.size() == kPageSize;
    if (feed.behind) feed.read_at = now + kPause;
    spent += kCostOfQuery + feed.page.size();
  }
  // Those that had to wait come first in the next batch.
  feeds_.splice(feeds_.end(), feeds_, feeds_.begin(),
                first_unserved == feeds_.end() ? feeds_.begin() : first_unserved);
}

void Followers::proceed(const Memory& memory) {
  const Milliseconds now = memory.clock.uptime();
  feeds_.remove_if([&](Feed& feed) {
    Follower& follower = feed.follower;
    if (!follower.deliver || !may_still_follow(memory, follower)) return true;
    if (feed.keep_alive_at == kNever) feed.keep_alive_at = now + kKeepAlive;
    if (feed.page.empty() && feed.keep_alive_at > now) return false;
    feed.keep_alive_at = now + kKeepAlive;
    if (!feed.page.empty()) follower.after = feed.page.back().serial;
    return !follower.deliver(std::exchange(feed.page, {}));
  });
  statistics_.followers = feeds_.size();
}

void Followers::abandon() {
  feeds_.clear();
  statistics_.followers = 0;
}

Milliseconds Followers::next_due() const {
  Milliseconds due = kNever;
  for (const Feed& feed : feeds_) due = std::min(due, feed.behind ? feed.read_at : feed.keep_alive_at);
  return due;
}

}  // namespace berth::service
