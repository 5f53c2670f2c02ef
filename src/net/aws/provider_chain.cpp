#include <algorithm>
#include <utility>

#include "base/core/text.h"
#include "base/os/process.h"
#include "net/aws/providers.h"

namespace berth::aws {
namespace {

// Nothing if the source is not configured.
using Found = std::optional<Result<Credentials>>;

Result<Credentials> from(std::string source, Result<Credentials> credentials) {
  if (!credentials) return fail("cannot get credentials from {}: {}", source, credentials.error().message);
  credentials->source = std::move(source);
  return credentials;
}

Result<Credentials> from(const Profile& profile, std::string_view how, Result<Credentials> credentials) {
  return from(fmt::format("profile {} ({})", quote(profile.name), how), std::move(credentials));
}

Found environment_keys(const Settings& settings) {
  const auto id = settings.variable("AWS_ACCESS_KEY_ID");
  if (!id) return std::nullopt;
  const auto read = [&]() -> Result<Credentials> {
    const auto secret = settings.variable("AWS_SECRET_ACCESS_KEY");
    if (!secret) return fail("AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not");
    const auto token = settings.variable("AWS_SECURITY_TOKEN");
    return read_credentials(
        {{"AccessKeyId", *id},
         {"SecretAccessKey", *secret},
         {"SessionToken", token ? *token : settings.variable("AWS_SESSION_TOKEN").value_or("")},
         {"Expiration", settings.variable("AWS_CREDENTIAL_EXPIRATION").value_or("")}});
  };
  return from("the environment", read());
}

// The keys must all come from one file.
Found file_keys(const Profile& profile, const Fields& section, std::string_view path) {
  const auto id = field(section, "aws_access_key_id");
  const auto secret = field(section, "aws_secret_access_key");
  if (!id && !secret) return std::nullopt;
  if (!id) return from(profile, path, fail("it has aws_secret_access_key, but no aws_access_key_id"));
  if (!secret) return from(profile, path, fail("it has aws_access_key_id, but no aws_secret_access_key"));
  const auto token = field(section, "aws_security_token");
  return from(profile, path,
              Credentials{*id, *secret, token ? *token : field(section, "aws_session_token").value_or("")});
}

Found container(const Settings& settings) {
  const auto url = container_url(settings);
  if (!url) return from("the container", tl::unexpected(url.error()));
  if (const auto& address = *url) return from("the container", fetch_from_container(settings, *address));
  return std::nullopt;
}

Found web_identity(const Settings& settings, const Profile& profile, bool heed_environment) {
  const auto get = [&](std::string_view variable, std::string_view key) {
    const auto value = heed_environment ? settings.variable(variable) : std::nullopt;
    return value ? value : profile.get(key);
  };
  const auto token_file = get("AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
  if (!token_file) return std::nullopt;
  const auto role = get("AWS_ROLE_ARN", "role_arn");
  if (!role) return from("the web identity", fail("it has a token file, but no AWS_ROLE_ARN or role_arn"));
  return from("the web identity",
              assume_role_with_web_identity(
                  settings, {*token_file, *role, get("AWS_ROLE_SESSION_NAME", "role_session_name")}));
}

// Sign-ins and MFA keep their sessions in the aws CLI's own caches, so it does the work.
Result<Credentials> ask_aws_cli(const Profile& profile, std::string_view how, std::string_view sign_in) {
  auto credentials = run_credential_program(
      {"aws", "configure", "export-credentials", "--profile=" + profile.name, "--format=process"});
  if (!credentials) {
    credentials.error().message += fmt::format(
        ". This needs version 2 of the aws CLI; try: aws {} --profile {}", sign_in, quote(profile.name));
  }
  return from(profile, how, std::move(credentials));
}

Result<Credentials> credential_process(const Settings& settings, std::string_view command) {
  auto argv = BERTH_TRY(os::split_words(command));
  if (!argv.empty()) argv[0] = os::expand_home(argv[0], settings.environment);
  return run_credential_program(std::move(argv));
}

// Everything that a profile can hold, other than a role that needs other credentials.
Found own_credentials(const Settings& settings, const Profile& profile, bool heed_environment) {
  if (auto found = web_identity(settings, profile, heed_environment)) return found;
  if (profile.get("sso_account_id") || profile.get("sso_role_name"))
    return ask_aws_cli(profile, "SSO", "sso login");
  if (auto found = file_keys(profile, profile.in_credentials, settings.profiles.credentials_path))
    return found;
  if (profile.get("login_session")) return ask_aws_cli(profile, "console sign-in", "login");
  if (const auto command = profile.get("credential_process")) {
    return from(profile, "credential_process", credential_process(settings, *command));
  }
  return file_keys(profile, profile.in_config, settings.profiles.config_path);
}

bool assumes_role(const Profile& profile) {
  return profile.get("role_arn") && !profile.get("web_identity_token_file");
}

Result<Credentials> named_source(const Settings& settings, std::string_view name) {
  const std::string source = to_lower(name);
  if (source == "ec2instancemetadata") return from("the instance's role", fetch_from_metadata(settings));
  if (source != "environment" && source != "ecscontainer") {
    return fail("credential_source must be Environment, EcsContainer or Ec2InstanceMetadata, not {}",
                quote(name));
  }
  auto found = source == "environment" ? environment_keys(settings) : container(settings);
  if (!found) return fail("credential_source is {}, which has no credentials here", quote(name));
  return std::move(*found);
}

// Follows source_profile until it reaches credentials, noting the roles on the way, outermost first.
Result<Credentials> first_credentials(const Settings& settings, std::vector<Profile>& roles) {
  std::vector<std::string> path;
  for (Profile profile = settings.profile;;) {
    path.push_back(quote(profile.name));
    if (std::ranges::count(roles, profile.name, &Profile::name) > 0) {
      return fail("source_profile goes round in a loop: {}", join(path, " -> "));
    }
    if (profile.get("mfa_serial")) return ask_aws_cli(profile, "MFA", "sts get-caller-identity");
    roles.push_back(profile);
    const auto source = profile.get("source_profile");
    const auto named = profile.get("credential_source");
    if (named && !source) return named_source(settings, *named);
    if (named || !source) {
      return fail("profile {} has role_arn, so it needs exactly one of source_profile and credential_source",
                  path.back());
    }
    profile = BERTH_TRY(settings.profiles.find(*source));
    // A source's keys outrank its role, which lets a profile be its own source.
    if (assumes_role(profile) && !profile.get("aws_access_key_id")) continue;
    if (auto found = own_credentials(settings, profile, false)) return std::move(*found);
    return fail("profile {}, the source_profile of {}, has no credentials", quote(profile.name), path.back());
  }
}

Result<Credentials> role_chain(const Settings& settings) {
  std::vector<Profile> roles;
  Credentials credentials = BERTH_TRY(first_credentials(settings, roles));
  for (; !roles.empty(); roles.pop_back()) {
    credentials =
        BERTH_TRY(from(roles.back(), "assumed role", assume_role(settings, roles.back(), credentials)));
  }
  return credentials;
}

}  // namespace

Result<Credentials> resolve_credentials(const Settings& settings) {
  const bool heed_environment = !settings.profile_is_explicit;
  if (auto found = heed_environment ? environment_keys(settings) : std::nullopt) return std::move(*found);
  if (assumes_role(settings.profile)) return role_chain(settings);
  if (auto found = own_credentials(settings, settings.profile, heed_environment)) return std::move(*found);
  if (auto found = container(settings)) return std::move(*found);
  auto instance = fetch_from_metadata(settings);
  if (instance) return from("the instance's role", std::move(instance));
  return fail(
      "no credentials found in the environment, in profile {}, or in instance metadata ({}). To get some:\n"
      "  for AWS, run 'aws configure' or 'aws configure sso', or choose a profile with AWS_PROFILE;\n"
      "  for a Berth server, ask its operator for a key (theirs is in the data folder's 'credentials' "
      "file);\n"
      "  with a key in hand, set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SHARED_CREDENTIALS_FILE",
      quote(settings.profile.name), instance.error().message);
}

}  // namespace berth::aws
