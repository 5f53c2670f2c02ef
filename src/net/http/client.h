#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "net/http/message.h"

namespace berth::http {

struct Request {
  std::string method = "GET";
  std::string url;
  Headers headers;
  std::string body;

  // Whether it is harmless for the server to get this request twice, as GET and HEAD always are. Only
  // such requests use a kept connection, and are sent again if that turns out to be dead. Any other gets
  // a new connection and is written at most once.
  bool repeatable = false;

  // For the whole exchange. Zero for none, as for a stream.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(10);
  // The longest silence from the server. Zero for no limit.
  std::chrono::milliseconds idle_timeout{0};
  std::size_t max_response_bytes = std::size_t{64} << 20;

  // If set, the body of a 2xx response comes here piece by piece, unlimited, instead of into the Response.
  // Returning false ends the exchange as a success. Must not call the Client, except for post().
  std::function<bool(std::string_view piece)> on_data;
};

// No whole response arrived. A response of any status is not a TransportError.
struct TransportError {
  enum class Kind {
    kInvalidRequest,  // A bad URL or header, or an address that allow_address refused.
    kConnect,         // The name did not resolve, or nothing accepted the connection.
    kTls,             // A certificate was not trusted, or ours could not be loaded.
    kTimedOut,
    kCancelled,
    kTooLarge,
    kBroken,  // The connection was lost, or the reply was not HTTP.
  };

  Kind kind = Kind::kBroken;
  // Names the URL's host, never its path, which may be a secret.
  std::string message;
  // False only if the server cannot have seen the request.
  bool may_have_been_sent = false;
};

using Completion = Result<Response, TransportError>;

struct ClientOptions {
  // Authorities to trust in place of the system's: a PEM file's path, or PEM text.
  std::string ca_file;
  std::string ca_pem;
  // To present to servers that ask.
  std::string certificate_pem;
  std::string key_pem;
  // Only for a user who has asked in so many words.
  bool skip_tls_verification = false;
  // Whether to follow http_proxy, https_proxy and no_proxy, in either letter case.
  bool use_proxy = true;
  // If set, is asked about each resolved IP address before connecting to it (the proxy's, if one is used).
  std::function<bool(std::string_view address)> allow_address;
};

// Runs many HTTP/1.1 exchanges at once on the calling thread, keeping connections. Follows no redirects.
// Costs nothing until its first request. One thread at a time may use it, except for post().
class Client {
 public:
  using Id = std::uint64_t;
  using Task = std::function<void()>;

  explicit Client(ClientOptions options = {});
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  // Drops what is unfinished, calling nothing.
  ~Client();

  // Waits for one exchange. Not to be called from this client's callbacks.
  Completion send(Request request, const std::stop_token& stop = {});

  // Queues an exchange. `done` is called exactly once, from run(), and may start others.
  Id start(Request request, std::function<void(Completion)> done);

  // Has run() call `task` after a delay: for back-off and deadlines.
  Id after(std::chrono::milliseconds delay, Task task);

  // Ends an exchange with kCancelled, or drops a delayed task. Does nothing to what has finished.
  void cancel(Id id);

  // Has run() call `task` soon. Safe from any thread.
  void post(Task task);

  // Works until no exchange or task is left. On a stop request, exchanges end with kCancelled and delayed
  // tasks are dropped.
  void run(const std::stop_token& stop = {});

  // Like run(), but when idle waits for post(), until the stop request.
  void run_until_stopped(const std::stop_token& stop);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

// One exchange on a connection of its own. Thread-safe.
Completion send(Request request, ClientOptions options = {}, const std::stop_token& stop = {});

}  // namespace berth::http
