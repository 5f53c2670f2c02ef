#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/core/time.h"

namespace berth::smtp {

struct Server {
  std::string url;       // smtp://HOST[:PORT], or smtps://
  bool starttls = true;  // for smtp://: whether to insist on it, or else never to ask
  std::string user;      // empty for a server that needs none
  std::string password;
  std::string ca_pem;  // authorities to trust in place of the system's
};

struct Message {
  std::string id;  // letters, digits and hyphens; with the sender's domain, it is the Message-ID
  Time date{};
  std::string from;
  std::string to;
  std::string subject;  // printable ASCII
  std::string body;     // UTF-8, with "\n" after each line
};

struct Failure {
  enum class Kind : std::uint8_t {
    server,    // any other message would have failed too
    deferred,  // this one may be taken later
    refused,   // this one never will be
  };

  Kind kind = Kind::server;
  std::string message;  // never holds the password
};

using Outcome = Result<void, Failure>;

// Whether it is a plain name@domain in ASCII, and so can break out of neither a header nor a command.
bool is_address(std::string_view text);

// As RFC 5322 has it, in ASCII and short lines. Fails rather than put anything unsafe in a header.
Result<std::string> format_message(const Message& message);

// Hands one message over, on a connection of its own. It blocks, for half a minute or so at worst: libcurl
// waits for the server's last word even in its multi interface, so http::Client's thread cannot be shared.
Outcome send(const Server& server, const Message& message, const std::stop_token& stop);

}  // namespace berth::smtp
