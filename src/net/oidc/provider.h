#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/core/time.h"
#include "base/json/json.h"
#include "net/http/client.h"
#include "net/http/url.h"

namespace berth::oidc {

// How a client is known to its provider.
struct Registration {
  std::string issuer;
  std::string client_id;
  std::string client_secret;  // empty for a public client
  std::vector<std::string> scopes;
  std::string ca_pem;  // empty for the system's authorities

  bool operator==(const Registration&) const = default;
};

struct Failure {
  enum class Kind : std::uint8_t {
    unanswered,  // nothing is known of the person: the provider is down, or refuses the client
    untrusted,   // nor here: its answer failed a check
    denied,      // the provider says that this grant is no good
    pending,     // the person has not yet approved the device
    slow_down,   // the same, and ask less often
  };

  Kind kind = Kind::unanswered;
  std::string message;  // whole sentences, with no secret
};

template <typename T = void>
using Asked = Result<T, Failure>;

// What ties the end of a flow to its beginning. Each is random.
struct Challenge {
  std::string state;
  std::string nonce;
  std::string verifier;  // for PKCE

  static Challenge make();
};

struct Tokens {
  std::string id;  // not yet verified, and a refresh may give none
  std::string access;
  std::string refresh;
};

struct DeviceGrant {
  std::string device_code;
  std::string user_code;
  std::string url;  // for the person to open
  Duration interval{};
  Duration life{};
};

// An OpenID Connect provider, as one client sees it. Thread-safe. Every call may block, for ten seconds for
// each request that it makes.
class Provider {
 public:
  Provider(Registration registration, std::stop_token stop);

  const Registration& registration() const { return registration_; }

  // Whether it publishes its endpoints and keys.
  Asked<> check();

  // Where to send a browser.
  Asked<std::string> authorization_url(const Challenge& challenge, const std::string& redirect_uri,
                                       bool ask_consent);
  // `response` is the query with which the browser came back.
  Asked<Tokens> redeem(std::string_view response, const Challenge& challenge,
                       const std::string& redirect_uri);

  Asked<DeviceGrant> authorize_device(const Challenge& challenge);
  Asked<Tokens> poll_device(const std::string& device_code, const Challenge& challenge);

  Asked<Tokens> refresh(const std::string& refresh_token);

  // The claims of the verified ID token. If it lacks any that is `wanted`, those of UserInfo are added.
  Asked<json::Value> claims(const Tokens& tokens, const std::string& nonce,
                            const std::vector<std::string>& wanted);

 private:
  using Instant = std::chrono::steady_clock::time_point;

  struct Cached {
    json::Value document;
    Instant stale_at;
  };

  Asked<json::Value> ask(http::Request request) const;
  Asked<json::Value> get(Cached& cache, const std::string& url);
  Asked<json::Value> post(std::string_view endpoint_name, http::Form form);
  Asked<Tokens> grant(http::Form form);
  Asked<json::Value> discover();
  Asked<std::string> endpoint(std::string_view name);
  bool forget_keys();
  Asked<json::Value> verify(const std::string& token, const std::string& nonce);

  const Registration registration_;
  const std::stop_token stop_;
  std::mutex mutex_;  // never held during a request
  Cached metadata_;
  Cached keys_;
  Instant may_forget_keys_at_;
};

// Whether secrets may be sent there: it is https, or http to this machine.
bool is_confidential(std::string_view url);

}  // namespace berth::oidc
