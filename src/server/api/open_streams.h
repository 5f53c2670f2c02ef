#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "httpd/exchange.h"

namespace berth::server::api {

// The event streams of each account, so that they can be limited, and ended at sign-out. Thread-safe.
class OpenStreams {
 public:
  static constexpr std::size_t kMostPerAccount = 256;

  bool has_room(const std::string& account);

  // The stream is listed until it closes, or its last owner lets go of it.
  void add(const std::string& account, std::string session, const std::shared_ptr<httpd::Stream>& stream);

  void close_session(const std::string& account, const std::string& session);

 private:
  struct Entry {
    std::string session;
    std::weak_ptr<httpd::Stream> stream;
  };

  std::mutex mutex_;
  std::map<std::string, std::list<Entry>> by_account_;
};

}  // namespace berth::server::api
