#pragma once

#include <curl/curl.h>
#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/http/client.h"
#include "net/http/url.h"

// Private to this folder.
namespace berth::http {

using Clock = std::chrono::steady_clock;

// One exchange as a libcurl handle, which points back here: so it cannot move.
class Transfer {
 public:
  Transfer(Request request, const ClientOptions& options);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() = default;

  // Makes the handle ready to run, unless the request is invalid.
  Result<> prepare();

  CURL* handle() const { return handle_.get(); }

  // When the server will have been silent for too long.
  Clock::time_point idle_deadline() const;

  // The outcome, once libcurl has finished.
  Completion finish(CURLcode code);

  TransportError failure(TransportError::Kind kind, std::string_view cause) const;

 private:
  template <typename Value>
  void set(CURLoption option, Value value);

  Result<> set_message();
  void set_tls();
  void set_proxy();
  void set_callbacks();

  bool before_sending();
  bool take_header(std::string_view line);
  bool take_body(std::string_view piece);
  curl_socket_t open_socket(const curl_sockaddr& address);
  std::string explain(CURLcode code) const;

  Request request_;
  const ClientOptions& options_;
  Url url_;
  bool proxied_ = false;
  bool sent_ = false;
  bool reader_is_done_ = false;
  std::optional<TransportError> abandoned_;  // Why one of our callbacks stopped it.
  Clock::time_point last_heard_ = Clock::now();
  std::size_t header_bytes_ = 0;
  Response response_{.status = 0};
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{nullptr, curl_easy_cleanup};
};

}  // namespace berth::http
