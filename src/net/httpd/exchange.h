#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "net/http/message.h"

namespace berth::httpd {

struct Request {
  std::string method;
  std::string path;   // As sent: still percent-encoded, and starting with "/".
  std::string query;  // As sent, without the "?".
  http::Headers headers;
  std::string body;
  std::string peer;  // The client's IP address.
  bool tls = false;

  std::optional<std::string_view> header(std::string_view name) const {
    return http::find_header(headers, name);
  }
};

// The server adds Date and the framing headers, and leaves out the body of an answer to HEAD.
using Response = http::Response;

class Reply;

// The body of a response that goes on, such as server-sent events. Copies share one body, which ends at
// close() or with the last copy. Safe from any thread, even after the server is gone.
class Stream {
 public:
  explicit Stream(std::shared_ptr<Reply> reply) : reply_(std::move(reply)) {}

  // Never blocks. False once the stream is closed. A client that falls behind by more than
  // Limits::stream_buffer_bytes is disconnected.
  bool write(std::string_view data) const;

  // Ends the body after what has been written.
  void close() const;

  bool is_open() const;

 private:
  std::shared_ptr<Reply> reply_;
};

// Answers one request, now or later. Copies share the one answer: the first counts, and if the last copy
// goes without any, the client gets a 500. Safe from any thread, even after the server is gone.
class Responder {
 public:
  explicit Responder(std::shared_ptr<Reply> reply) : reply_(std::move(reply)) {}

  void send(Response response) const;

  // Sends the status, the headers and any body as the first piece. `on_close` is called once, on the
  // server's thread, when the stream is over for any reason: it ended, the client left, the server stops.
  // If the request was already answered or the server has stopped, the stream is closed and it is not called.
  Stream stream(Response head, std::function<void()> on_close = {}) const;

 private:
  std::shared_ptr<Reply> reply_;
};

// Called on a thread of the server, so it must not block.
using Handler = std::function<void(Request, Responder)>;

}  // namespace berth::httpd
