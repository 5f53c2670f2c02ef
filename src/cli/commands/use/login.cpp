#include <algorithm>
#include <filesystem>
#include <system_error>
#include <thread>

#include "api/sso.h"
#include "base/core/text.h"
#include "base/os/clock.h"
#include "base/os/environment.h"
#include "base/os/own_program.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/saved_login.h"
#include "net/aws/endpoint.h"
#include "net/aws/managed_profile.h"
#include "net/http/url.h"
#include "net/oidc/provider.h"

namespace berth::cli {
namespace {

constexpr std::string_view kKeyCommand = "login-key";
constexpr int kMostMissedPolls = 5;

Result<LoginServer> server_to_log_in_to(const Arguments& arguments, const aws::ManagedProfile& profile) {
  const Result<http::Url> url = http::parse_url(arguments.text("URL"));
  if (!url) return fail("give the server's URL, such as https://berth.example.edu: {}", url.error().message);
  if (!oidc::is_confidential(url->origin()))
    return fail("{} would carry your keys unencrypted; use the server's https URL", url->origin());
  std::string bundle = arguments.text("--ca-bundle");
  if (bundle.empty())
    bundle = os::env("AWS_CA_BUNDLE").value_or(aws::field(profile.settings(), "ca_bundle").value_or(""));
  if (bundle.empty()) return LoginServer{url->origin()};
  std::error_code error;
  const std::string path = std::filesystem::canonical(os::expand_home(bundle), error);
  if (error) return fail("cannot find the CA bundle {}: {}", quote(bundle), error.message());
  return LoginServer{url->origin(), path};
}

Result<std::string> choose_login_account(const std::vector<api::SsoAccount>& accounts) {
  std::vector<std::string> choices;
  choices.reserve(accounts.size());
  for (const api::SsoAccount& account : accounts)
    choices.push_back(fmt::format("{} ({})", account.name, api::name_of(account.role)));
  const std::string listed = "You are in several accounts: " + join(choices, ", ");
  for (;;) {
    const std::optional<std::string> answer = ask(listed + ". Which one?");
    if (!answer) return fail("{}. Choose one with --account.", listed);
    if (std::ranges::count(accounts, *answer, &api::SsoAccount::name) > 0) return *answer;
  }
}

Result<api::Login> await_approval(const LoginServer& server, const Arguments& arguments) {
  const auto device = server.call(api::kStartLogin);
  if (!device) return fail("{}", device.error().message);
  note(fmt::format("To sign in, open this page in any browser, and check that the code is {}:\n\n  {}\n",
                   printable(device->user_code), printable(device->url)));

  api::LoginAttempt attempt{device->attempt, text_if_given(arguments, "--account")};
  Duration interval = device->interval;
  // The server says when the attempt has expired.
  for (int missed = 0;;) {
    std::this_thread::sleep_for(interval);
    const auto progress = server.call(api::kFinishLogin, attempt);
    missed = progress ? 0 : missed + 1;
    if (!progress && progress.error().may_pass && missed < kMostMissedPolls) continue;
    if (!progress) return fail("{}", progress.error().message);
    if (progress->login) return *progress->login;
    if (progress->slow_down) interval += 5 * kSecond;
    if (!progress->accounts.empty()) {
      attempt.account = BERTH_TRY(choose_login_account(progress->accounts));
      interval = {};
    }
  }
}

// Ends the login that it replaces, if that one's server can be reached.
Result<> save_login(const std::string& file, const SavedLogin& login) {
  const os::LockFile lock = BERTH_TRY(lock_login(file));
  const Result<SavedLogin> earlier = read_login(file);
  BERTH_TRY(write_login(file, login));
  if (!earlier || earlier->secret.empty()) return {};
  if (const auto ended = earlier->server.call(api::kEndLogin, {earlier->secret}); !ended)
    warn("the profile's earlier login could not be ended: " + ended.error().message);
  return {};
}

Result<> write_login_profile(const aws::ManagedProfile& profile, const LoginServer& server,
                             const std::string& region, const std::string& file) {
  BERTH_TRY(aws::check_region(region));
  aws::Fields settings{{"endpoint_url", server.url}, {"region", region}};
  if (!server.ca_bundle.empty()) settings["ca_bundle"] = server.ca_bundle;
  return profile.write(std::move(settings),
                       {os::own_program().value_or("berth"), std::string(kKeyCommand), file});
}

Result<Exit> log_in(const Arguments& arguments) {
  const auto profile = BERTH_TRY(aws::ManagedProfile::open(arguments.text("--profile"), kKeyCommand));
  const LoginServer server = BERTH_TRY(server_to_log_in_to(arguments, profile));
  const std::string file = BERTH_TRY(login_file_for(profile.config_path(), profile.name()));
  if (arguments.has("--region")) BERTH_TRY(aws::check_region(arguments.text("--region")));

  const api::Login login = BERTH_TRY(await_approval(server, arguments));
  std::string region = arguments.text("--region");
  if (region.empty() && aws::field(profile.settings(), "endpoint_url") == server.url)
    region = aws::field(profile.settings(), "region").value_or("");
  if (region.empty()) region = login.region;
  BERTH_TRY(write_login_profile(profile, server, region, file));
  BERTH_TRY(save_login(file, {.server = server, .profile = profile.name(), .secret = login.secret}));

  if (profile.name() != os::env("AWS_PROFILE").value_or("default"))
    note(fmt::format("Signed in. To use the profile: export AWS_PROFILE={}", profile.name()));
  if (os::env("AWS_ACCESS_KEY_ID")) warn("AWS_ACCESS_KEY_ID is set, and outranks AWS_PROFILE; unset it");
  if (os::env("AWS_ENDPOINT_URL").value_or(server.url) != server.url)
    warn("AWS_ENDPOINT_URL names another server, and outranks the profile; unset it");
  return show(arguments, json::Object{{"profile", profile.name()},
                                      {"account_name", login.account_name},
                                      {"user", login.user},
                                      {"role", api::name_of(login.role)},
                                      {"region", region},
                                      {"expires_at", format_time(login.expires_at)}});
}

// The profile stays, so that tools which use it say how to log in, and do not turn to AWS.
Result<Exit> log_out(const Arguments& arguments) {
  const std::string name =
      arguments.has("--profile") ? arguments.text("--profile") : os::env("AWS_PROFILE").value_or("berth");
  const auto profile = BERTH_TRY(aws::ManagedProfile::open(name, kKeyCommand));
  if (profile.settings().empty()) return fail("{} has no profile {}", profile.config_path(), quote(name));
  const std::string file = BERTH_TRY(login_file_for(profile.config_path(), name));
  const os::LockFile lock = BERTH_TRY(lock_login(file));
  const SavedLogin login = BERTH_TRY(read_login(file));
  BERTH_TRY(write_login(file, {.server = login.server, .profile = name}));
  if (!login.secret.empty()) {
    if (const auto ended = login.server.call(api::kEndLogin, {login.secret}); !ended) {
      return stop(Exit::incomplete,
                  "this machine has forgotten the login, but the server could not be told to "
                  "end it: " +
                      ended.error().message);
    }
  }
  return show_change(arguments, json::Object(), {.done = "Logged out."});
}

Result<Exit> print_login_key(const Arguments& arguments) {
  const api::LoginKey key = BERTH_TRY(current_key(arguments.text("FILE")));
  // Some tools use a key until its last instant, by a clock that may be slow.
  const Time expiration = key.expires_at - std::min((key.expires_at - os::wall_time()) / 4, kMinute);
  print(json::compact(json::Object{{"Version", 1},
                                   {"AccessKeyId", key.access_key_id},
                                   {"SecretAccessKey", key.secret_access_key},
                                   {"Expiration", format_time(expiration)}}) +
        "\n");
  return Exit::done;
}

}  // namespace

Commands login_commands() {
  return {
      {.name = "login",
       .summary = "Sign in to a Berth server through the site's identity provider",
       .description =
           "Prints a page to open in any browser. It then leaves a profile in your AWS config, whose "
           "short-lived keys renew themselves, for berth, the aws CLI, boto3 and Terraform.",
       .positionals = {{.name = "URL", .help = "The Berth server"}},
       .options =
           {{.name = "--account", .value = "ACCOUNT", .help = "Which one, if you are in several"},
            {.name = "--profile", .value = "NAME", .help = "The profile to write", .fallback = "berth"},
            {.name = "--region", .value = "REGION", .help = "The profile's; by default the fleet's first"},
            {.name = "--ca-bundle", .value = "FILE", .help = "The certificates to trust"},
            output_option()},
       .examples = {{"Sign in", "berth login https://berth.example.edu"},
                    {"A profile for a second account",
                     "berth login https://berth.example.edu --account vision --profile vision"}},
       .run = log_in},
      {.name = "logout",
       .summary = "End a login and its keys",
       .options = {{.name = "--profile", .value = "NAME", .help = "By default AWS_PROFILE, or else berth"},
                   output_option()},
       .run = log_out},
      {.name = kKeyCommand,
       .summary = "Print a login's key, as a profile's credential_process",
       .positionals = {{.name = "FILE", .help = "Where `berth login` saved it"}},
       .hidden = true,
       .run = print_login_key},
  };
}

}  // namespace berth::cli
