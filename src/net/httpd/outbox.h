#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "net/httpd/exchange.h"

// Private to this folder.
namespace berth::httpd {

// Where a handler, on any thread, leaves its answer to one request for the connection to collect.
class Outbox {
 public:
  struct Mail {
    std::optional<Response> response;
    bool is_stream = false;
    std::string data;
    bool ended = false;
  };

  // `wake` is called, under the lock, when there is something new to take.
  Outbox(std::size_t buffer_bytes, std::function<void()> wake)
      : buffer_bytes_(buffer_bytes), wake_(std::move(wake)) {}

  // For the handler.
  void send(Response response);
  bool begin_stream(Response head, std::function<void()> on_close);
  bool write(std::string_view data);
  bool is_open();
  // Ends a stream; answers 500 if nothing has answered.
  void end();

  // For the connection.
  Mail take();
  bool overflowed();
  // Calls any on_close. Nothing wakes the connection afterwards.
  void detach();

 private:
  bool open() const { return wake_ && mail_.is_stream && !mail_.ended && !overflowed_; }
  void notify();

  std::mutex mutex_;
  std::size_t buffer_bytes_;
  std::function<void()> wake_;
  std::function<void()> on_close_;
  bool answered_ = false;
  bool woken_ = false;
  bool overflowed_ = false;
  Mail mail_;
};

// The handler's share of an Outbox, which tells it when the last Responder and Stream have gone.
class Reply {
 public:
  explicit Reply(std::shared_ptr<Outbox> outbox) : outbox_(std::move(outbox)) {}
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;
  ~Reply() { outbox_->end(); }

  Outbox& outbox() const { return *outbox_; }

 private:
  std::shared_ptr<Outbox> outbox_;
};

}  // namespace berth::httpd
