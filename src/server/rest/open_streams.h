#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "net/httpd/exchange.h"
#include "server/rest/errors.h"

namespace berth::server::rest {

// The event streams of each account, so that they can be limited, and ended at sign-out. Thread-safe.
class OpenStreams {
 public:
  // No account may have more than half of them.
  explicit OpenStreams(std::size_t most) : most_(most) {}

  // Refuses with RequestLimitExceeded.
  ApiResult<> check_room(const std::string& account);

  // The stream is listed until it closes, or its last owner lets go of it.
  void add(const std::string& account, std::string session, const std::shared_ptr<httpd::Stream>& stream);

  void close_session(const std::string& account, const std::string& session);

 private:
  struct Entry {
    std::string session;
    std::weak_ptr<httpd::Stream> stream;
  };

  void forget_closed(std::list<Entry>& entries);

  std::size_t most_;
  std::mutex mutex_;
  std::size_t count_ = 0;
  std::map<std::string, std::list<Entry>> by_account_;
};

ApiError too_many_streams(std::size_t most);

}  // namespace berth::server::rest
