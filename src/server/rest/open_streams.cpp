#include "server/rest/open_streams.h"

#include <algorithm>

namespace berth::server::rest {
namespace {

constexpr std::size_t kMostPerAccount = 256;

}  // namespace

ApiError too_many_streams(std::size_t most) {
  return {"RequestLimitExceeded", fmt::format("This server can have {} streams open, and has.", most), 429};
}

void OpenStreams::forget_closed(std::list<Entry>& entries) {
  count_ -= entries.remove_if([](const Entry& entry) {
    const auto stream = entry.stream.lock();
    return !stream || !stream->is_open();
  });
}

ApiResult<> OpenStreams::check_room(const std::string& account) {
  const std::scoped_lock lock(mutex_);
  forget_closed(by_account_[account]);
  if (const std::size_t most = std::min(kMostPerAccount, most_ / 2); by_account_[account].size() >= most)
    return refuse(429, "RequestLimitExceeded", "An account can have {} streams open.", most);
  if (count_ < most_) return {};
  for (auto& [other, entries] : by_account_) forget_closed(entries);
  if (count_ < most_) return {};
  return tl::unexpected(too_many_streams(most_));
}

void OpenStreams::add(const std::string& account, std::string session,
                      const std::shared_ptr<httpd::Stream>& stream) {
  const std::scoped_lock lock(mutex_);
  by_account_[account].push_back({std::move(session), stream});
  ++count_;
}

void OpenStreams::close_session(const std::string& account, const std::string& session) {
  const std::scoped_lock lock(mutex_);
  for (const Entry& entry : by_account_[account]) {
    const auto stream = entry.stream.lock();
    if (stream && entry.session == session) stream->close();
  }
}

}  // namespace berth::server::rest
