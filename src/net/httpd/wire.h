#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "net/httpd/exchange.h"
#include "net/httpd/server.h"

// HTTP/1.1 as bytes, with no I/O. Private to this folder.
namespace berth::httpd {

// What a request decides about the form of its response.
struct Framing {
  bool keep_alive = false;
  bool head_only = false;
  bool can_chunk = true;
};

struct ParsedRequest {
  Request request;
  Framing framing;
};

// Reads the requests of one connection, one after another.
class RequestReader {
 public:
  explicit RequestReader(const Limits& limits);
  RequestReader(const RequestReader&) = delete;
  RequestReader& operator=(const RequestReader&) = delete;
  ~RequestReader();

  void append(std::string_view bytes) { unparsed_ += bytes; }

  // A whole request; nothing if more bytes are needed; or a refusal, after which the connection must close.
  Result<std::optional<ParsedRequest>, Response> next();

  // For the request that is arriving.
  Response refusal(int status, std::string_view sentence) const;

  // True once for a request whose client awaits "100 Continue" before it sends the body.
  bool take_expectation();

  // How much has arrived of requests that next() has not given yet.
  std::size_t held_bytes() const { return parsed_bytes_ + unparsed_.size(); }

 private:
  class Parser;

  bool body_fits();

  const Limits& limits_;
  std::unique_ptr<Parser> parser_;
  std::string unparsed_;
  std::size_t parsed_bytes_ = 0;
  std::size_t body_limit_ = 0;
};

Response plain_response(int status, std::string_view sentence);

// A response's bytes. A large body is kept apart, since copying it would hold up every connection.
struct Output {
  std::string head;
  std::string rest;
};

// A whole response, or for a stream only its head.
Output format_response(Response response, Framing framing, bool is_stream);

// A piece of a stream, with the mark of its end if `last`.
std::string format_piece(std::string_view data, Framing framing, bool last);

}  // namespace berth::httpd
