#include <array>

#include "base/crypto/crypto.h"
#include "server/auth/gate.h"
#include "server/rest/parts.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

constexpr Duration kSessionLife = 12 * kHour;
constexpr Duration kLinkLife = 15 * kMinute;

Json describe_clock(const service::ClockReport& clock) {
  static constexpr std::array kStatuses{"ok", "held", "behind"};
  return Json::object({{"status", kStatuses.at(static_cast<std::size_t>(clock.status))},
                       {"machine_time", view(clock.machine_time)},
                       {"selling", clock.selling}});
}

Json describe_caller(const Exchange& exchange, const Work& work, const std::optional<Ticket>& session) {
  const service::Actor& actor = exchange.actor;
  return Json::object({{"account_id", actor.account},
                       {"account_name", account_name(work.state(), actor.account)},
                       {"key_id", actor.key_id},
                       {"operator", actor.is_operator},
                       {"sandbox", exchange.parts.service.is_sandbox()},
                       {"cluster", or_null(actor.cluster)},
                       {"time", view(work.state().now())},
                       {"csrf_token", session ? Json(exchange.parts.tickets.csrf_token(*session)) : Json()},
                       {"clock", describe_clock(work.clock())},
                       {"disk_full", work.disk_is_full()}});
}

Answer whoami(const Exchange& exchange, Work& work) {
  return describe_caller(exchange, work, exchange.session);
}

tl::unexpected<ApiError> spent_link() {
  return unauthenticated("This link has been used, or has expired. `berth console` prints a new one.");
}

// Sets the actor, and gives the link if that was the proof.
ApiResult<std::optional<Ticket>> prove_identity(Exchange& exchange) {
  // No form on another site can send this type, and scripts there would need our consent.
  if (!exchange.call->request().header("Content-Type").value_or("").starts_with("application/json")) {
    return refuse(400, "MalformedBody", "Sign in with Content-Type: application/json.");
  }
  const Input& in = exchange.in;
  if (in.has("link") == (in.has("access_key_id") && in.has("secret_access_key"))) {
    return invalid("Give either link, or access_key_id and secret_access_key.");
  }
  std::optional<Ticket> link = exchange.parts.tickets.decode(kSignInLink, in.text("link"));
  if (in.has("link") && !link) return spent_link();

  const auto credential =
      exchange.parts.service.find_credential(link ? link->key_id : in.text("access_key_id"));
  if (!credential && credential.error() != service::RequestError::unknown_key) {
    return tl::unexpected(error_for(credential.error()));
  }
  if (link && !credential) return spent_link();
  if (!link &&
      !(credential && crypto::constant_time_equal(credential->secret, in.text("secret_access_key")))) {
    return unauthenticated("That key and secret do not match, or the key has been revoked.");
  }
  if (!credential->actor.cluster.empty()) return forbidden("A cluster's key cannot sign in.");
  BERTH_TRY(exchange.parts.gate.admit_key(*exchange.call, credential->actor.key_id));
  exchange.actor = credential->actor;
  return link;
}

void sign_in(const ExchangePtr& exchange) {
  const ApiResult<std::optional<Ticket>> proof = prove_identity(*exchange);
  if (!proof) return exchange->fail(proof.error());
  const auto session = std::make_shared<Ticket>();
  const auto open_session = [exchange, session, link = *proof](Work& work) -> ApiResult<service::Reply> {
    if (link && !work.document(kSignInLink, link->id)) return spent_link();
    if (link) work.erase_document(kSignInLink, link->id);
    *session = new_ticket(exchange->actor.key_id, work.real_time() + kSessionLife);
    work.put_document(kSession, session->id, session->key_id, session->expires_at);
    work.audit(session->key_id, "from " + exchange->call->request().peer);
    return json_reply(describe_caller(*exchange, work, *session));
  };
  exchange->submit(open_session, [exchange, session](service::Reply reply) {
    const Tickets& tickets = exchange->parts.tickets;
    exchange->reply(std::move(reply), {tickets.set_cookie(exchange->call->request(),
                                                          tickets.encode(kSession, *session), kSessionLife)});
  });
}

void sign_out(const ExchangePtr& exchange) {
  const auto forget = [exchange](Work& work) -> ApiResult<service::Reply> {
    if (exchange->session) work.erase_document(kSession, exchange->session->id);
    return json_reply(Json::object());
  };
  exchange->submit(forget, [exchange](service::Reply reply) {
    if (exchange->session)
      exchange->parts.streams.close_session(exchange->actor.account, exchange->session->id);
    exchange->reply(std::move(reply),
                    {exchange->parts.tickets.set_cookie(exchange->call->request(), "", {})});
  });
}

// The ticket follows a #, so browsers send it to no server's log and in no Referer.
Answer create_link(const Exchange& exchange, Work& work) {
  if (exchange.session) return forbidden("A session cannot prolong itself: sign this request with a key.");
  const httpd::Request& request = exchange.call->request();
  const Ticket link = new_ticket(exchange.actor.key_id, work.real_time() + kLinkLife);
  work.put_document(kSignInLink, link.id, link.key_id, link.expires_at);
  work.audit(link.key_id);
  return Json::object({{"url", fmt::format("{}://{}/#sign-in={}", is_https(request) ? "https" : "http",
                                           request.header("Host").value_or(""),
                                           exchange.parts.tickets.encode(kSignInLink, link))},
                       {"expires_at", view(link.expires_at)}});
}

}  // namespace

Routes sign_in_routes() {
  using namespace field;
  return {
      {"GET", "/v1/whoami", "whoami", Access::key, whoami},
      {"POST",
       "/v1/session",
       "signIn",
       Access::anyone,
       nullptr,
       {text("access_key_id"), text("secret_access_key"), text("link")},
       sign_in},
      {"DELETE", "/v1/session", "signOut", Access::account, nullptr, {}, sign_out},
      {"POST", "/v1/sign-in-links", "createSignInLink", Access::account, create_link},
  };
}

}  // namespace berth::server::rest
