#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/core/result.h"
#include "net/httpd/address.h"
#include "net/httpd/exchange.h"

namespace berth::httpd {

struct Limits {
  std::size_t header_bytes = std::size_t{32} << 10;  // Beyond it, 431.
  std::size_t body_bytes = std::size_t{1} << 20;     // Beyond it, 413, as soon as the length is known.
  // At the limit, the connection that has waited longest for a request makes room for a new one, or else
  // one whose client has stopped reading.
  // The process's limit on open files is raised to fit, or else this is lowered.
  std::size_t connections = 10'000;
  // For all the requests that are still arriving. Beyond it, 503.
  std::size_t arriving_bytes = std::size_t{256} << 20;
  std::size_t stream_buffer_bytes = std::size_t{4} << 20;
  // For a TLS handshake; for a request, from its first byte to its last; and for a client to take more
  // of a response. A handler may take as long as it likes.
  std::chrono::milliseconds transfer_timeout = std::chrono::seconds(30);
  // Between requests.
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(120);

  // Asked, of a request's line and headers, if its body exceeds `body_bytes`: how large may this one be?
  std::function<std::size_t(const Request&)> larger_body_bytes;
  // May put a refusal at one of these limits, which is in plain text, into the request's own protocol.
  std::function<Response(const Request&, Response)> reword_refusal;
};

// How many of `wanted` connections the process has descriptors for, having raised its limit if it could.
std::size_t affordable_connections(std::size_t wanted, std::size_t descriptors_each = 1);

struct Options {
  ListenAddress address;
  // Paths of PEM files: both for HTTPS, or neither. The first may hold a chain.
  std::string tls_certificate_file;
  std::string tls_key_file;
  Limits limits;
};

// An HTTP/1.1 server on one thread of its own.
class Server {
 public:
  // Returns once it is listening.
  static Result<std::unique_ptr<Server>> start(Options options, Handler handler);

  Server() = default;
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Stops first.
  virtual ~Server() = default;

  virtual std::uint16_t port() const = 0;

  // "http://127.0.0.1:8773"
  virtual std::string url() const = 0;

  virtual std::size_t connection_count() const = 0;

  // Stops listening, ends streams and idle connections, and gives requests in flight `grace` to be
  // answered. The handler is never called after it returns. Not to be called from the handler.
  virtual void stop(std::chrono::milliseconds grace) = 0;
  void stop() { stop(std::chrono::seconds(10)); }
};

}  // namespace berth::httpd
