#include "server/api/open_streams.h"

namespace berth::server::api {

bool OpenStreams::has_room(const std::string& account) {
  const std::scoped_lock lock(mutex_);
  std::list<Entry>& entries = by_account_[account];
  entries.remove_if([](const Entry& entry) {
    const auto stream = entry.stream.lock();
    return !stream || !stream->is_open();
  });
  return entries.size() < kMostPerAccount;
}

void OpenStreams::add(const std::string& account, std::string session,
                      const std::shared_ptr<httpd::Stream>& stream) {
  const std::scoped_lock lock(mutex_);
  by_account_[account].push_back({std::move(session), stream});
}

void OpenStreams::close_session(const std::string& account, const std::string& session) {
  const std::scoped_lock lock(mutex_);
  for (const Entry& entry : by_account_[account]) {
    const auto stream = entry.stream.lock();
    if (stream && entry.session == session) stream->close();
  }
}

}  // namespace berth::server::api
