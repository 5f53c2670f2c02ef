#pragma once

#include <optional>
#include <string>

#include "base/core/time.h"

namespace berth::aws {

struct Credentials {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
  std::optional<Time> expires;
  // Where they came from, for people: "the environment", "profile 'dev' (assumed role)".
  std::string source;
};

}  // namespace berth::aws
