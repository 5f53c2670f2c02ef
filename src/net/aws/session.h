#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/core/time.h"
#include "base/os/environment.h"
#include "net/aws/credentials.h"
#include "net/http/client.h"

namespace berth::aws {

// What the command line or the caller says. What is left empty is found as the aws CLI finds it.
struct SessionOptions {
  std::string profile;
  std::string region;
  std::string endpoint_url;  // For every service, but not for assuming roles, as with the aws CLI.
  std::string ca_bundle;
  std::optional<Credentials> credentials;
  os::Environment environment = os::env;
  std::function<Time()> clock;  // The system's by default.
};

// A user's AWS settings and credentials: docs/credentials.md gives the rules. Copies share one set of
// credentials. Thread-safe. No error holds a secret.
class Session {
 public:
  // Reads the environment and the config and credentials files, and uses no network. Fails on a broken
  // file, a named profile that does not exist, or a malformed region.
  static Result<Session> open(SessionOptions options = {});

  // Fetched on first use and again shortly before they expire, which may block on a program or the
  // network; otherwise cheap, so ask before each request. With none, the error says how to get some.
  Result<Credentials> credentials() const;

  // Nothing if the user has set none.
  const std::optional<std::string>& region() const;

  // The URL, without a final slash, for a service named as in signatures: "ec2", "sts", "servicequotas".
  Result<std::string> endpoint(std::string_view service, std::string_view region) const;

  // Whether the user has pointed the service somewhere other than AWS's own endpoints.
  bool has_custom_endpoint(std::string_view service) const;

  // The CA bundle and proxy settings with which to reach the endpoints.
  http::ClientOptions http_options() const;

 private:
  struct State;
  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace berth::aws
