#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "base/os/wakeup.h"
#include "service/world.h"
#include "service/writer/request.h"

namespace berth::service {

// What other threads leave for the writer's.
class Inbox {
 public:
  struct Mail {
    std::vector<Request> requests;
    std::vector<std::function<void()>> tasks;
    bool last = false;  // it is closed, and now empty
  };

  explicit Inbox(std::size_t most_requests) : most_requests_(most_requests) {}

  // Takes the request, unless it says why not.
  std::optional<RequestError> offer(Request& request);

  // Dropped once it is closed.
  void defer(std::function<void()> task);

  void close();

  // Every task, and a batch's worth of requests. Empty if nothing came in time.
  Mail take(Milliseconds patience);

  std::size_t queued() const;

 private:
  bool has_mail() const;

  std::size_t most_requests_;
  mutable std::mutex mutex_;
  os::Wakeup arrived_;
  std::deque<Request> requests_;
  std::vector<std::function<void()>> tasks_;
  bool closed_ = false;
};

}  // namespace berth::service
