#include "server/auth/sessions.h"

#include "base/core/text.h"
#include "base/crypto/crypto.h"

namespace berth::server::rest {

Ticket new_ticket(std::string key_id, Time expires_at) {
  return {std::move(key_id), to_hex(crypto::random_bytes(16)), expires_at};
}

Ticket open_session(service::Work& work, std::string key_id) {
  Ticket session = new_ticket(std::move(key_id), work.real_time() + kSessionLife);
  work.put_document(kSession, session.id, session.key_id, session.expires_at);
  return session;
}

// Browsers keep cookies by host and not by port, so two servers on one host need different names.
Tickets::Tickets(std::string mac_key)
    : mac_key_(std::move(mac_key)), cookie_suffix_(mac("cookie-name", "").substr(0, 8)) {}

std::string Tickets::name_of(Cookie cookie) const {
  return (cookie == Cookie::session ? "berth_session_" : "berth_sso_") + cookie_suffix_;
}

std::string Tickets::mac(std::string_view purpose, std::string_view text) const {
  return to_hex(crypto::hmac_sha256(mac_key_, fmt::format("{}\n{}", purpose, text))).substr(0, 32);
}

std::string Tickets::encode(std::string_view kind, const Ticket& ticket) const {
  const std::string terms =
      fmt::format("{}.{}.{}", ticket.key_id, ticket.id, ticket.expires_at.time_since_epoch().count());
  return terms + "." + mac(kind, terms);
}

std::optional<Ticket> Tickets::decode(std::string_view kind, std::string_view text) const {
  const std::vector<std::string_view> parts = split(text, '.');
  const std::optional<std::int64_t> expiry = parts.size() == 4 ? parse_integer(parts[2]) : std::nullopt;
  if (!expiry) return std::nullopt;
  Ticket ticket{std::string(parts[0]), std::string(parts[1]), Time(Duration(*expiry))};
  if (!crypto::constant_time_equal(encode(kind, ticket), text)) return std::nullopt;
  return ticket;
}

std::string Tickets::csrf_token(const Ticket& session) const {
  return mac("csrf", session.id);
}

std::optional<std::string_view> Tickets::find_cookie(const httpd::Request& request, Cookie cookie) const {
  const std::string start = name_of(cookie) + "=";
  for (const std::string_view pair : split(request.header("Cookie").value_or(""), ';')) {
    if (trim(pair).starts_with(start)) return trim(pair).substr(start.size());
  }
  return std::nullopt;
}

http::Header Tickets::set_cookie(const httpd::Request& request, std::string_view value, Duration life,
                                 Cookie cookie) const {
  return {"Set-Cookie",
          fmt::format("{}={}; Path=/v1/; Max-Age={}; HttpOnly; SameSite=Strict{}", name_of(cookie), value,
                      life.count(), is_https(request) ? "; Secure" : "")};
}

ApiError session_over() {
  return unauthenticated("This session is over. Sign in again.").value();
}

ApiResult<> check_session(service::Work& work, const Ticket& session) {
  if (!work.document(kSession, session.id)) return tl::unexpected(session_over());
  return {};
}

bool is_https(const httpd::Request& request) {
  return request.tls || request.header("X-Forwarded-Proto") == "https";
}

std::string origin_of(const httpd::Request& request) {
  return fmt::format("{}://{}", is_https(request) ? "https" : "http", request.header("Host").value_or(""));
}

}  // namespace berth::server::rest
