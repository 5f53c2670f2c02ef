#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "net/aws/credentials.h"
#include "net/aws/settings.h"

// The sources of credentials. Private to this folder.
namespace berth::aws {

// Tries the sources in the aws CLI's order. The first that is configured decides: if it fails, the rest are
// not tried, since they could be another account's.
Result<Credentials> resolve_credentials(const Settings& settings);

// STS. The profile gives the role's session name, external id and duration.
Result<Credentials> assume_role(const Settings& settings, const Profile& profile, const Credentials& caller);

struct WebIdentity {
  std::string token_file;
  std::string role_arn;
  std::optional<std::string> session_name;
};
Result<Credentials> assume_role_with_web_identity(const Settings& settings, const WebIdentity& identity);

// Runs a program that prints credentials in the format of credential_process.
Result<Credentials> run_credential_program(std::vector<std::string> argv);

// Where ECS or EKS serves this container's credentials, if anywhere. Plain HTTP is refused except to
// this machine and the agents' own addresses.
Result<std::optional<std::string>> container_url(const Settings& settings);
Result<Credentials> fetch_from_container(const Settings& settings, const std::string& url);

// EC2's instance metadata service, version 2 only.
Result<std::string> metadata_url(const Settings& settings);
Result<Credentials> fetch_from_metadata(const Settings& settings);

// Credentials from AccessKeyId, SecretAccessKey, SessionToken (or Token) and Expiration.
Result<Credentials> read_credentials(const Fields& fields);

// The contents of a file that holds a token, without surrounding spaces.
Result<std::string> read_token(const Settings& settings, std::string_view path);

}  // namespace berth::aws
