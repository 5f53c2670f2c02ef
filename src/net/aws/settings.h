#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/core/time.h"
#include "base/os/environment.h"
#include "net/aws/profiles.h"
#include "net/http/client.h"

// Private to this folder.
namespace berth::aws {

// Everything that the user has configured, read once.
struct Settings {
  os::Environment environment;
  std::function<Time()> clock;
  Profiles profiles;
  Profile profile;
  // A profile named by the caller outranks keys in the environment; one named by AWS_PROFILE does not.
  bool profile_is_explicit = false;
  std::optional<std::string> region;
  http::ClientOptions http;

  // The variable, without surrounding spaces.
  std::optional<std::string> variable(std::string_view name) const;

  // The variable, or else the profile's setting.
  std::optional<std::string> get(std::string_view variable_name, std::string_view key) const;
  bool is_true(std::string_view variable_name, std::string_view key) const;

  // The URL that the environment or the profile gives the service, if any.
  std::optional<std::string> configured_endpoint(std::string_view service) const;

  // That URL, checked and without a final slash, or else AWS's own.
  Result<std::string> endpoint(std::string_view service, std::string_view in_region) const;
};

Result<std::string> check_endpoint(std::string_view url);

}  // namespace berth::aws
