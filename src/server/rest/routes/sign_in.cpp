#include "api/session.h"
#include "base/crypto/crypto.h"
#include "ledger/reports/bill.h"
#include "server/auth/gate.h"
#include "server/rest/context.h"
#include "server/rest/views.h"
#include "server/sso/logins.h"
#include "service/identity/directory.h"

namespace berth::server::rest {
namespace {

api::ClockStatus status_of(const service::ClockReport& clock) {
  switch (clock.status) {
    case service::ClockReport::Status::held:
      return api::ClockStatus::held;
    case service::ClockReport::Status::behind:
      return api::ClockStatus::behind;
    case service::ClockReport::Status::ok:
      break;
  }
  return api::ClockStatus::ok;
}

constexpr Duration kLinkLife = 15 * kMinute;

api::Whoami describe_caller(const Exchange& exchange, const Work& work,
                            const std::optional<Ticket>& session) {
  const service::Principal& principal = exchange.principal;
  const service::ClockReport clock = work.clock();
  const service::User* user = work.directory().find_user(service::user_of(principal));
  return {
      .account_id = principal.account,
      .account_name = account_name(work.state(), principal.account).value_or(""),
      .key_id = principal.key_id,
      .operator_ = principal.is_operator(),
      .sandbox = exchange.context.service.is_sandbox(),
      .cluster = unless_empty(principal.cluster),
      .time = work.state().now(),
      .csrf_token = session ? std::optional(exchange.context.tickets.csrf_token(*session)) : std::nullopt,
      .clock = {status_of(clock), clock.machine_time, clock.selling},
      .disk_full = work.disk_is_full(),
      .time_zone = work.state().policy().time_zone,
      .user = unless_empty(principal.user),
      .role = user != nullptr ? std::optional(to_api<api::Role>(user->role)) : std::nullopt,
      .origin = user != nullptr ? std::optional<std::string>(ledger::name_of(user->origin)) : std::nullopt,
      .auditor = principal.sees_all() && !principal.is_operator(),
      .priced = ledger::is_priced(work.state(), principal.sees_all() ? "" : principal.account)};
}

ApiResult<api::Whoami> whoami(const Exchange& exchange, api::Empty, Work& work) {
  return describe_caller(exchange, work, exchange.session);
}

tl::unexpected<ApiError> spent_link() {
  return unauthenticated("This link has been used, or has expired. `berth console` prints a new one.");
}

// Sets the principal, and gives the link if that was the proof.
ApiResult<std::optional<Ticket>> prove_identity(Exchange& exchange, const api::SignIn& request) {
  // No form on another site can send this type, and scripts there would need our consent.
  if (!exchange.call->request().header("Content-Type").value_or("").starts_with("application/json")) {
    return refuse(400, "MalformedBody", "Sign in with Content-Type: application/json.");
  }
  if (request.link.has_value() == (request.access_key_id && request.secret_access_key)) {
    return invalid("Give either link, or access_key_id and secret_access_key.");
  }
  std::optional<Ticket> link = exchange.context.tickets.decode(kSignInLink, request.link.value_or(""));
  if (request.link && !link) return spent_link();

  const auto credential =
      exchange.context.service.find_credential(link ? link->key_id : *request.access_key_id);
  if (!credential && credential.error() != service::RequestError::unknown_key) {
    return tl::unexpected(error_for(credential.error()));
  }
  if (link && !credential) return spent_link();
  if (!link && !(credential && crypto::constant_time_equal(credential->secret, *request.secret_access_key))) {
    return unauthenticated("That key and secret do not match, or the key has been revoked.");
  }
  if (credential->principal.is_controller()) return forbidden("A cluster's key cannot sign in.");
  BERTH_TRY(exchange.context.gate.admit_key(*exchange.call, credential->principal.key_id));
  exchange.principal = credential->principal;
  return link;
}

void sign_in(const ExchangePtr& exchange, const api::SignIn& request) {
  const ApiResult<std::optional<Ticket>> proof = prove_identity(*exchange, request);
  if (!proof) return exchange->fail(proof.error());
  const auto session = std::make_shared<Ticket>();
  const auto open = [exchange, session, link = *proof](Work& work) -> ApiResult<service::Reply> {
    if (link && !work.document(kSignInLink, link->id)) return spent_link();
    if (link) work.erase_document(kSignInLink, link->id);
    *session = open_session(work, exchange->principal.key_id);
    work.audit(session->key_id, "from " + exchange->call->request().peer);
    return json_reply(describe_caller(*exchange, work, *session));
  };
  exchange->submit(open, [exchange, session](service::Reply reply) {
    const Tickets& tickets = exchange->context.tickets;
    exchange->reply(std::move(reply), {tickets.set_cookie(exchange->call->request(),
                                                          tickets.encode(kSession, *session), kSessionLife)});
  });
}

void sign_out(const ExchangePtr& exchange, api::Empty) {
  const auto forget = [exchange](Work& work) -> ApiResult<service::Reply> {
    if (!exchange->session) return json_reply(api::Empty());
    work.erase_document(kSession, exchange->session->id);
    // A terminal's login outlives a session that `berth console` opened on it.
    const std::optional<sso::Login> login = sso::login_of_key(work, exchange->session->key_id);
    if (login && login->secret_digest.empty()) sso::end_login(work, *login);
    return json_reply(api::Empty());
  };
  exchange->submit(forget, [exchange](service::Reply reply) {
    if (exchange->session)
      exchange->context.streams.close_session(exchange->principal.account, exchange->session->id);
    exchange->reply(std::move(reply),
                    {exchange->context.tickets.set_cookie(exchange->call->request(), "", {})});
  });
}

// The ticket follows a #, so browsers send it to no server's log and in no Referer.
ApiResult<api::SignInLink> create_link(const Exchange& exchange, api::Empty, Work& work) {
  if (exchange.session) return forbidden("A session cannot prolong itself: sign this request with a key.");
  // A login's keys would expire under the session.
  const std::optional<sso::Login> login = sso::login_of_key(work, exchange.principal.key_id);
  const Ticket link =
      new_ticket(login ? login->anchor : exchange.principal.key_id, work.real_time() + kLinkLife);
  work.put_document(kSignInLink, link.id, link.key_id, link.expires_at);
  work.audit(link.key_id);
  return api::SignInLink{.url = fmt::format("{}/#sign-in={}", origin_of(exchange.call->request()),
                                            exchange.context.tickets.encode(kSignInLink, link)),
                         .expires_at = link.expires_at};
}

}  // namespace

Routes sign_in_routes() {
  return {
      route<api::kWhoami, whoami>(Permission::key),
      route<api::kSignIn, sign_in>(Permission::anyone),
      route<api::kSignOut, sign_out>(Permission::account),
      route<api::kCreateSignInLink, create_link>(Permission::account),
  };
}

}  // namespace berth::server::rest
