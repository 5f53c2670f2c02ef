#pragma once

// A browser holds a ticket in place of a key: in a sign-in link, and then in a cookie. Its MAC lets the
// listener turn forgeries away. It is good only while the store also lists it, which is how a link works once
// and signing out is final.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/time.h"
#include "net/httpd/exchange.h"
#include "server/rest/errors.h"
#include "service/writer/work.h"

namespace berth::server::rest {

// Also the kinds of document under which the store lists them.
inline constexpr std::string_view kSession = "session";
inline constexpr std::string_view kSignInLink = "sign-in-link";

struct Ticket {
  std::string key_id;
  std::string id;  // random
  Time expires_at{};
};

inline constexpr Duration kSessionLife = 12 * kHour;

Ticket new_ticket(std::string key_id, Time expires_at);
Ticket open_session(service::Work& work, std::string key_id);

enum class Cookie : std::uint8_t {
  session,
  attempt,  // a single sign-on that is under way
};

// Thread-safe.
class Tickets {
 public:
  explicit Tickets(std::string mac_key);

  std::string encode(std::string_view kind, const Ticket& ticket) const;

  // Nothing if it is forged, or of the other kind. Whether it has expired is for the store to say.
  std::optional<Ticket> decode(std::string_view kind, std::string_view text) const;

  std::string csrf_token(const Ticket& session) const;

  // The value of this server's cookie, if the request has it.
  std::optional<std::string_view> find_cookie(const httpd::Request& request,
                                              Cookie cookie = Cookie::session) const;

  // An empty value removes it.
  http::Header set_cookie(const httpd::Request& request, std::string_view value, Duration life,
                          Cookie cookie = Cookie::session) const;

 private:
  std::string mac(std::string_view purpose, std::string_view text) const;
  std::string name_of(Cookie cookie) const;

  std::string mac_key_;
  std::string cookie_suffix_;
};

ApiError session_over();
ApiResult<> check_session(service::Work& work, const Ticket& session);

// Whether the browser sees HTTPS, here or at a proxy.
bool is_https(const httpd::Request& request);

// The server's address as the caller knows it, such as https://berth.example:8443.
std::string origin_of(const httpd::Request& request);

}  // namespace berth::server::rest
