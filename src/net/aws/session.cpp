#include "net/aws/session.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/core/text.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "net/aws/endpoint.h"
#include "net/aws/providers.h"
#include "net/aws/settings.h"

namespace berth::aws {
namespace {

constexpr Duration kRefreshAhead = 10 * kMinute;
// A failure stands this long, so that thirty regions do not each wait for the same timeout.
constexpr Duration kRetryAfter{10};

Result<> choose_profile(Settings& settings, const std::string& asked) {
  settings.profile_is_explicit = !asked.empty();
  auto name = asked.empty() ? settings.variable("AWS_PROFILE") : asked;
  if (!name) name = settings.variable("AWS_DEFAULT_PROFILE");
  auto profile = settings.profiles.find(name.value_or("default"));
  if (!profile && name) return tl::unexpected(profile.error());
  settings.profile = profile.value_or(Profile{"default"});
  // Ignoring it would send requests that were meant for another server to AWS.
  const auto services = settings.profile.get("services");
  if (services && !settings.profiles.services.contains(*services)) {
    return fail("profile {} names the services section {}, which is not in {}", quote(settings.profile.name),
                quote(*services), settings.profiles.config_path);
  }
  return {};
}

Result<Settings> load_settings(const SessionOptions& options) {
  Settings settings{options.environment, options.clock ? options.clock : os::wall_time};
  settings.profiles = BERTH_TRY(Profiles::load(settings.environment));
  BERTH_TRY(choose_profile(settings, options.profile));

  settings.region = options.region.empty() ? settings.variable("AWS_REGION") : options.region;
  if (!settings.region) settings.region = settings.get("AWS_DEFAULT_REGION", "region");
  if (settings.region) BERTH_TRY(check_region(*settings.region));

  if (const auto bundle =
          options.ca_bundle.empty() ? settings.get("AWS_CA_BUNDLE", "ca_bundle") : options.ca_bundle) {
    settings.http.ca_file = os::expand_home(*bundle, settings.environment);
    if (!os::exists(settings.http.ca_file))
      return fail("the CA bundle {} does not exist", quote(settings.http.ca_file));
  }
  return settings;
}

}  // namespace

struct Session::State {
  Settings settings;
  std::string endpoint_url;
  bool credentials_are_given = false;  // By the caller, and so never replaced.

  std::mutex mutex;
  Result<Credentials> credentials = fail("no credentials have been fetched");
  Time refresh_at{};

  bool usable(Time now) const { return credentials && now < credentials->expires.value_or(kForever); }

  void refresh() {
    auto fresh = resolve_credentials(settings);
    const Time now = settings.clock();
    const Time expires = fresh ? fresh->expires.value_or(kForever) : now;
    if (fresh && expires <= now) {
      fresh = fail("the credentials from {} expired at {}", fresh->source, format_time(expires));
    }
    // Short-lived credentials get half their life, rather than being fetched for every request.
    refresh_at = fresh ? expires - std::min(kRefreshAhead, (expires - now) / 2) : now + kRetryAfter;
    // A failed refresh leaves the old ones in use for as long as they last.
    if (fresh || !usable(now)) credentials = std::move(fresh);
  }
};

Result<Session> Session::open(SessionOptions options) {
  auto state = std::make_shared<State>();
  state->settings = BERTH_TRY(load_settings(options));
  if (!options.endpoint_url.empty()) state->endpoint_url = BERTH_TRY(check_endpoint(options.endpoint_url));
  if (options.credentials) {
    if (options.credentials->source.empty()) options.credentials->source = "the caller";
    state->credentials = std::move(*options.credentials);
    state->credentials_are_given = true;
  }
  return Session(std::move(state));
}

Result<Credentials> Session::credentials() const {
  const std::scoped_lock lock(state_->mutex);
  const Time now = state_->settings.clock();
  const bool expired = state_->credentials && !state_->usable(now);
  if (!state_->credentials_are_given && (expired || now >= state_->refresh_at)) state_->refresh();
  return state_->credentials;
}

const std::optional<std::string>& Session::region() const {
  return state_->settings.region;
}

Result<std::string> Session::endpoint(std::string_view service, std::string_view region) const {
  BERTH_TRY(check_region(region));
  if (!state_->endpoint_url.empty()) return state_->endpoint_url;
  return state_->settings.endpoint(service, region);
}

bool Session::has_custom_endpoint(std::string_view service) const {
  return !state_->endpoint_url.empty() || state_->settings.configured_endpoint(service);
}

http::ClientOptions Session::http_options() const {
  return state_->settings.http;
}

}  // namespace berth::aws
