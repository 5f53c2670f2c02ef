#include "server/sso/single_sign_on.h"

#include <algorithm>
#include <future>
#include <utility>

#include "base/os/log.h"
#include "server/auth/gate.h"
#include "server/sso/logins.h"
#include "service/service.h"

namespace berth::server::sso {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t kMostWaitingTasks = 200;
constexpr milliseconds kLongestPause = kMinute;
constexpr std::string_view kConfirmAction = "confirmLogin";

// What an answer of the provider's brings cannot be had twice, so a full queue is worth waiting out.
constexpr int kTriesOfFullQueue = 20;
constexpr milliseconds kWaitForFullQueue{250};

struct Due {
  Settings settings;
  Login login;
  Time now;
};

ApiResult<std::optional<Due>> look_if_due(Work& work, const std::string& login_id) {
  ApiResult<Login> login = need_login(work, login_id);
  std::optional<Settings> settings = find_settings(work);
  if (!login || !settings || !is_due(*login, *settings, work.real_time())) return std::nullopt;
  // The refresh would spend a token whose successor could not be kept.
  if (work.disk_is_full()) return tl::unexpected(server::error_for(service::RequestError::disk_full));
  return Due{*std::move(settings), *std::move(login), work.real_time()};
}

}  // namespace

SingleSignOn::SingleSignOn(service::Service& service)
    : service_(service),
      workers_(kMostWaitingTasks),
      confirmer_([this] { keep_confirming(stopping_.get_token()); }) {}

void SingleSignOn::stop() {
  stopping_.request_stop();
  workers_.stop();
  if (confirmer_.joinable()) confirmer_.join();
}

bool SingleSignOn::start(Lane lane, std::function<void()> task) {
  return workers_.start(std::to_string(static_cast<int>(lane)), std::move(task));
}

void SingleSignOn::note_new_settings() {
  new_settings_.ring();
}

std::shared_ptr<oidc::Provider> SingleSignOn::provider_for(const Settings& settings) {
  oidc::Registration registration = registration_of(settings);
  const std::scoped_lock lock(mutex_);
  if (!provider_ || provider_->registration() != registration)
    provider_ = std::make_shared<oidc::Provider>(std::move(registration), stopping_.get_token());
  return provider_;
}

ApiResult<> SingleSignOn::try_out(const Settings& settings) {
  const oidc::Asked<> checked = oidc::Provider(registration_of(settings), stopping_.get_token()).check();
  if (!checked) return rest::invalid(checked.error().message + " Nothing was changed.");
  return {};
}

ApiResult<> SingleSignOn::await_writer(std::string_view action, const service::UserId& user,
                                       const std::function<bool(Work&)>& job) {
  for (int tries = 1;; ++tries) {
    const auto answer = std::make_shared<std::promise<service::Answer>>();
    std::future<service::Answer> awaited = answer->get_future();
    service_.submit({.principal = {.account = user.account, .user = user.name},
                     .action = std::string(action),
                     .run = [&](Work& work) { return service::Reply{.status = job(work) ? 200 : 400}; },
                     .done = [answer](service::Answer given) { answer->set_value(std::move(given)); }});
    const service::Answer outcome = awaited.get();
    if (outcome) return {};
    if (outcome.error() != service::RequestError::overloaded || tries == kTriesOfFullQueue)
      return tl::unexpected(server::error_for(outcome.error()));
    std::this_thread::sleep_for(kWaitForFullQueue);
  }
}

ApiResult<> SingleSignOn::confirm(const std::string& login_id) {
  const std::scoped_lock turn(refreshing_.at(std::hash<std::string>()(login_id) % refreshing_.size()));
  const std::optional<Due> due =
      BERTH_TRY(on_writer(kConfirmAction, [&](Work& work) { return look_if_due(work, login_id); }));
  if (!due) return {};
  const std::shared_ptr<oidc::Provider> provider = provider_for(due->settings);
  const oidc::Asked<oidc::Tokens> tokens = provider->refresh(due->login.refresh_token);
  if (!tokens && tokens.error().kind != oidc::Failure::Kind::denied)
    return tl::unexpected(error_for(tokens.error()));
  if (!tokens) {
    return on_writer(kConfirmAction, [&](Work& work) -> ApiResult<> {
      if (ApiResult<Login> login = need_login(work, login_id))
        end_login(work, *login, tokens.error().message);
      return {};
    });
  }

  oidc::Asked<Person> person = identify(*provider, due->settings, *tokens);
  if (person && person->subject != due->login.subject) {
    person =
        tl::unexpected(oidc::Failure{oidc::Failure::Kind::untrusted,
                                     "The identity provider's token was refused: it is about someone else."});
  }
  return on_writer(kConfirmAction, [&](Work& work) -> ApiResult<> {
    reconfirm_login(work, login_id, person ? std::optional(*person) : std::nullopt, tokens->refresh,
                    due->now);
    if (!person) return tl::unexpected(error_for(person.error()));
    return {};
  });
}

// Gives how long to wait before the next round. It keeps nothing between rounds, so any replica can take
// over.
ApiResult<milliseconds> SingleSignOn::confirm_all(const std::stop_token& stop) {
  const auto settings = BERTH_TRY(on_writer(
      kConfirmAction, [](Work& work) -> ApiResult<std::optional<Settings>> { return find_settings(work); }));
  if (!settings) return kLongestPause;
  int failures = 0;
  std::string last_error;
  // A sixteenth at a time, so that the writer is never held for long.
  for (const char digit : std::string_view("0123456789abcdef")) {
    const auto sweep = [&](Work& work) -> ApiResult<std::vector<std::string>> {
      return sweep_logins(work, *settings, std::string(1, digit));
    };
    for (const std::string& id : BERTH_TRY(on_writer(kConfirmAction, sweep))) {
      if (stop.stop_requested()) return kLongestPause;
      if (const ApiResult<> confirmed = confirm(id); !confirmed) {
        ++failures;
        last_error = confirmed.error().message;
      }
    }
  }
  if (failures > 0)
    log::warning("logins could not be confirmed", {{"count", failures}, {"error", last_error}});
  return std::min(milliseconds(settings->access_lasts) / 8, kLongestPause);
}

void SingleSignOn::keep_confirming(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const bool is_writer = service_.is_ready() && !service_.writer_url();
    const milliseconds pause = is_writer ? confirm_all(stop).value_or(kSecond) : kSecond;
    new_settings_.wait(pause, stop);
  }
}

rest::ApiError error_for(const oidc::Failure& failure) {
  switch (failure.kind) {
    case oidc::Failure::Kind::denied:
      return rest::unauthenticated(failure.message).value();
    case oidc::Failure::Kind::untrusted:
      return {"ProviderNotTrusted", failure.message, 403};
    default:
      return {"ProviderUnavailable", failure.message, 503};
  }
}

}  // namespace berth::server::sso
