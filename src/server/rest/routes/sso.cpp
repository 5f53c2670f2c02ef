#include "api/sso.h"

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "base/os/clock.h"
#include "server/auth/gate.h"
#include "server/rest/context.h"
#include "server/rest/views.h"
#include "server/sso/attempts.h"
#include "service/identity/directory.h"

namespace berth::server::rest {
namespace {

using Lane = sso::SingleSignOn::Lane;

constexpr Duration kBrowserAttemptLife = 15 * kMinute;
constexpr Duration kTerminalLoginLife = 30 * kDay;

// A reply, with the cookies that it sets.
struct SsoAnswer {
  service::Reply reply;
  http::Headers cookies;
};

// Runs a handler where it may wait for the provider and for the writer.
template <Lane kLane, auto kHandler, typename Request>
void in_lane(const ExchangePtr& exchange, const Request& request) {
  const bool started = exchange->context.sso.start(kLane, [exchange, request] {
    ApiResult<SsoAnswer> answer = kHandler(*exchange, request);
    if (!answer) return exchange->fail(answer.error());
    exchange->reply(std::move(answer->reply), std::move(answer->cookies));
  });
  if (!started) exchange->fail(error_for(service::RequestError::overloaded));
}

// One request's dealings with the provider and the writer, for an attempt to sign in.
class SignInStep {
 public:
  static ApiResult<SignInStep> begin(const Exchange& exchange) {
    sso::SingleSignOn& sso = exchange.context.sso;
    Time now{};
    const std::string settings = BERTH_TRY(sso.on_writer(exchange.operation, [&](Work& work) {
      now = work.real_time();
      return sso::need_settings_text(work);
    }));
    return SignInStep(exchange, sso::parse_settings(settings), now);
  }

  oidc::Provider& provider() const { return *provider_; }

  std::string seal(const sso::Attempt& attempt) const { return sso::seal_attempt(key_, settings_, attempt); }
  ApiResult<sso::Attempt> open(std::string_view sealed) const {
    return sso::open_attempt(key_, settings_, sealed);
  }

  // Ask before the provider is, which may take a code's second use for theft and end the login of its first.
  ApiResult<std::optional<sso::Confirmation>> confirmation_of(const sso::Attempt& attempt) const {
    return exchange_->context.sso.on_writer(
        exchange_->operation, [&](Work& work) { return sso::find_confirmation(work, attempt); });
  }

  ApiResult<sso::Confirmation> confirm(const oidc::Tokens& tokens, const std::string& nonce) const {
    if (tokens.id.empty() || tokens.refresh.empty()) {
      return forbidden(
          fmt::format("The identity provider gave no {} token, so your access could not be kept up. "
                      "Its administrator must allow Berth the scopes openid and offline_access.",
                      tokens.id.empty() ? "ID" : "refresh"));
    }
    return sso::Confirmation{BERTH_TRY(sso::answered(sso::identify(*provider_, settings_, tokens, nonce))),
                             tokens.refresh, begun_at_};
  }

  // If there is a login, `then` runs in the same decision.
  ApiResult<std::vector<api::SsoAccount>> conclude(
      const sso::Attempt& attempt, const sso::Confirmation& confirmation, const sso::Wish& wish,
      const std::function<void(Work&, const sso::Login&)>& then) const {
    sso::SingleSignOn& sso = exchange_->context.sso;
    const sso::Conclusion conclusion = BERTH_TRY(sso.on_writer(exchange_->operation, [&](Work& work) {
      ApiResult<sso::Conclusion> made = sso::conclude(work, attempt, confirmation, wish);
      if (made && made->login) {
        work.audit("", fmt::format("{} from {}", made->login->user.name, exchange_->call->request().peer));
        then(work, *made->login);
      }
      return made;
    }));
    // Choosing an account may have taken so long that the provider's word is stale. If this fails, it is
    // retried.
    if (conclusion.login) std::ignore = sso.confirm(conclusion.login->id);
    return conclusion.choices;
  }

 private:
  SignInStep(const Exchange& exchange, sso::Settings settings, Time now)
      : exchange_(&exchange),
        settings_(std::move(settings)),
        provider_(exchange.context.sso.provider_for(settings_)),
        key_(exchange.context.service.mac_key("sign-in-attempts")),
        begun_at_(now) {}

  const Exchange* exchange_;
  sso::Settings settings_;
  std::shared_ptr<oidc::Provider> provider_;
  std::string key_;
  Time begun_at_;
};

// The provider sends the browser back to the console's page, whose script passes the answer on. So the cookie
// that ties the attempt to the browser can be SameSite=Strict, like the session's.
ApiResult<SsoAnswer> send_to_provider(const Exchange& exchange, const SignInStep& step, bool ask_consent) {
  const httpd::Request& request = exchange.call->request();
  const sso::Attempt attempt{.challenge = oidc::Challenge::make(),
                             .expires_at = os::wall_time() + kBrowserAttemptLife,
                             .redirect_uri = origin_of(request) + "/",
                             .asked_consent = ask_consent};
  const std::string url = BERTH_TRY(
      sso::answered(step.provider().authorization_url(attempt.challenge, attempt.redirect_uri, ask_consent)));
  return SsoAnswer{json_reply(api::SsoStep{.url = url}),
                   {exchange.context.tickets.set_cookie(request, step.seal(attempt), kBrowserAttemptLife,
                                                        Cookie::attempt)}};
}

ApiResult<SsoAnswer> sign_in_browser(const Exchange& exchange, const api::SsoSignIn& request) {
  const SignInStep step = BERTH_TRY(SignInStep::begin(exchange));
  if (!request.response && !request.account) return send_to_provider(exchange, step, false);

  const httpd::Request& incoming = exchange.call->request();
  const Tickets& tickets = exchange.context.tickets;
  const sso::Attempt attempt =
      BERTH_TRY(step.open(tickets.find_cookie(incoming, Cookie::attempt).value_or("")));
  std::optional<sso::Confirmation> confirmation = BERTH_TRY(step.confirmation_of(attempt));
  if (attempt.redirect_uri.empty() || request.response.has_value() == confirmation.has_value())
    return unauthenticated("This sign-in is not at that step. Begin again.");
  if (!confirmation) {
    const oidc::Tokens tokens = BERTH_TRY(
        sso::answered(step.provider().redeem(*request.response, attempt.challenge, attempt.redirect_uri)));
    // Some providers give a refresh token only with prompt=consent, and others would then ask at every
    // sign-in.
    if (tokens.refresh.empty() && !attempt.asked_consent) return send_to_provider(exchange, step, true);
    confirmation = BERTH_TRY(step.confirm(tokens, attempt.challenge.nonce));
  }

  http::Headers cookies;
  const auto open = [&](Work& work, const sso::Login& login) {
    const Ticket session = open_session(work, login.anchor);
    cookies = {tickets.set_cookie(incoming, tickets.encode(kSession, session), kSessionLife),
               tickets.set_cookie(incoming, "", {}, Cookie::attempt)};
  };
  const auto choices =
      BERTH_TRY(step.conclude(attempt, *confirmation, {request.account, kSessionLife}, open));
  return SsoAnswer{json_reply(api::SsoStep{.accounts = choices, .signed_in = choices.empty()}), cookies};
}

ApiResult<SsoAnswer> start_login(const Exchange& exchange, api::Empty) {
  const SignInStep step = BERTH_TRY(SignInStep::begin(exchange));
  sso::Attempt attempt{.challenge = oidc::Challenge::make()};
  const oidc::DeviceGrant device =
      BERTH_TRY(sso::answered(step.provider().authorize_device(attempt.challenge)));
  attempt.device_code = device.device_code;
  attempt.expires_at = os::wall_time() + device.life;
  return SsoAnswer{json_reply(api::DeviceCode{step.seal(attempt), device.url, device.user_code,
                                              device.interval, attempt.expires_at})};
}

ApiResult<SsoAnswer> finish_login(const Exchange& exchange, const api::LoginAttempt& request) {
  const SignInStep step = BERTH_TRY(SignInStep::begin(exchange));
  const sso::Attempt attempt = BERTH_TRY(step.open(request.attempt));
  if (attempt.device_code.empty()) return unauthenticated("This sign-in was begun in a browser.");
  std::optional<sso::Confirmation> confirmation = BERTH_TRY(step.confirmation_of(attempt));
  if (!confirmation) {
    const oidc::Asked<oidc::Tokens> tokens =
        step.provider().poll_device(attempt.device_code, attempt.challenge);
    const bool slow_down = !tokens && tokens.error().kind == oidc::Failure::Kind::slow_down;
    if (slow_down || (!tokens && tokens.error().kind == oidc::Failure::Kind::pending))
      return SsoAnswer{json_reply(api::LoginProgress{.slow_down = slow_down})};
    confirmation = BERTH_TRY(step.confirm(BERTH_TRY(sso::answered(tokens)), ""));
  }

  const sso::Wish wish{request.account, kTerminalLoginLife, to_hex(crypto::random_bytes(32))};
  api::LoginProgress progress;
  const auto describe = [&](Work& work, const sso::Login& login) {
    const std::vector<Island>& islands = work.state().fleet().islands;
    progress.login = api::Login{.secret = sso::secret_for(login, wish.secret),
                                .account_name = account_name(work.state(), login.user.account).value_or(""),
                                .user = login.user.name,
                                .role = to_api<api::Role>(work.directory().find_user(login.user)->role),
                                .region = islands.empty() ? "us-east-1" : islands.front().region,
                                .expires_at = login.expires_at};
  };
  progress.accounts = BERTH_TRY(step.conclude(attempt, *confirmation, wish, describe));
  return SsoAnswer{json_reply(progress)};
}

// While the provider cannot be asked, its last word holds for as long as it would have.
ApiResult<SsoAnswer> renew_login_key(const Exchange& exchange, const api::LoginSecret& request) {
  sso::SingleSignOn& sso = exchange.context.sso;
  const sso::Login login = BERTH_TRY(
      sso.on_writer(exchange.operation, [&](Work& work) { return sso::prove_login(work, request.secret); }));
  const ApiResult<> confirmed = sso.confirm(login.id);
  const ApiResult<api::LoginKey> key = sso.on_writer(
      exchange.operation, [&](Work& work) { return sso::issue_login_key(work, login.id); }, login.user);
  if (key) return SsoAnswer{json_reply(*key)};
  return tl::unexpected(confirmed || key.error().status == 401 ? key.error() : confirmed.error());
}

// One that is over already needs nothing more.
ApiResult<api::Empty> log_out(const Exchange& /*exchange*/, const api::LoginSecret& request, Work& work) {
  if (const ApiResult<sso::Login> login = sso::prove_login(work, request.secret))
    sso::end_login(work, *login);
  return api::Empty();
}

ApiResult<api::SsoStatus> sso_status(const Exchange& /*exchange*/, api::Empty, Work& work) {
  return api::SsoStatus{sso::is_on(work)};
}

api::SsoConfiguration without_secret(std::optional<sso::Settings> settings) {
  const bool has_secret = settings && !std::exchange(settings->client_secret, {}).value_or("").empty();
  return {std::move(settings), has_secret};
}

ApiResult<api::SsoConfiguration> get_sso_settings(const Exchange& /*exchange*/, api::Empty, Work& work) {
  return without_secret(sso::find_settings(work));
}

// A provider that stays the same is not asked, so that a group can be taken out during its outage.
ApiResult<> check_new_provider(const Exchange& exchange, const sso::Settings& wanted) {
  const bool is_same =
      BERTH_TRY(exchange.context.sso.on_writer(exchange.operation, [&](Work& work) -> ApiResult<bool> {
        BERTH_TRY(sso::check_settings(work.state(), wanted));
        const std::optional<sso::Settings> present = sso::find_settings(work);
        return present && sso::registration_of(*present) == sso::registration_of(wanted);
      }));
  return is_same ? ApiResult<>() : exchange.context.sso.try_out(wanted);
}

void set_sso_settings(const ExchangePtr& exchange, const api::SsoSettings& request) {
  const auto save = [request](Work& work) -> ApiResult<service::Reply> {
    const sso::Settings settings = BERTH_TRY(sso::check_settings(work.state(), request));
    const std::optional<sso::Settings> before = sso::find_settings(work);
    if (before && (before->issuer != settings.issuer || before->client_id != settings.client_id))
      sso::end_every_login(work);
    sso::save_settings(work, settings);
    work.audit("sso",
               fmt::format("{} with {}", settings.issuer, count_of(std::ssize(settings.groups), "group")));
    return json_reply(without_secret(settings));
  };
  const auto announce = [exchange](service::Reply reply) {
    exchange->context.sso.note_new_settings();
    exchange->reply(std::move(reply));
  };
  const bool started = exchange->context.sso.start(Lane::settings, [=] {
    if (const ApiResult<> checked = check_new_provider(*exchange, request); !checked)
      return exchange->fail(checked.error());
    exchange->submit(save, announce, exchange->retry_token);
  });
  if (!started) exchange->fail(error_for(service::RequestError::overloaded));
}

ApiResult<api::SsoConfiguration> delete_sso_settings(const Exchange& /*exchange*/, api::Empty, Work& work) {
  sso::end_every_login(work);
  sso::save_settings(work, std::nullopt);
  work.audit("sso");
  return api::SsoConfiguration();
}

}  // namespace

Routes sso_routes() {
  return {
      route<api::kGetSso, sso_status>(Permission::anyone),
      route<api::kSignInWithSso, in_lane<Lane::strangers, sign_in_browser, api::SsoSignIn>>(
          Permission::anyone),
      route<api::kStartLogin, in_lane<Lane::strangers, start_login, api::Empty>>(Permission::anyone),
      route<api::kFinishLogin, in_lane<Lane::strangers, finish_login, api::LoginAttempt>>(Permission::anyone),
      route<api::kRenewLoginKey, in_lane<Lane::logins, renew_login_key, api::LoginSecret>>(
          Permission::anyone),
      route<api::kEndLogin, log_out>(Permission::anyone),
      route<api::kGetSsoSettings, get_sso_settings>(Permission::auditor),
      route<api::kSetSsoSettings, set_sso_settings>(Permission::operator_only),
      route<api::kDeleteSsoSettings, delete_sso_settings>(Permission::operator_only),
  };
}

}  // namespace berth::server::rest
