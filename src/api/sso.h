#pragma once

// Single sign-on, by OpenID Connect.

#include "api/common.h"

namespace berth::api {

inline constexpr Duration kShortestAccess{4};
inline constexpr Duration kLongestAccess = kDay;

inline const Names kDefaultScopes{"openid", "profile", "email", "offline_access"};

// Gives the people in one of the provider's groups a role in an account.
struct SsoGroup {
  std::string group;
  std::string account;  // Its name or id.
  Role role = Role::member;
  static constexpr std::array kRules{required("group"), required("account"), required("role")};
};
BERTH_REQUEST(SsoGroup, group, account, role)

struct SsoSettings {
  std::string issuer;
  std::string client_id;
  Omittable<std::string> client_secret;  // Never in a reply.
  Names scopes = kDefaultScopes;         // By default openid, profile, email and offline_access.
  std::string name_claim = "preferred_username";
  std::string email_claim = "email";
  std::string groups_claim = "groups";
  Duration access_lasts = kHour;  // From each time that the provider confirms it.
  std::string ca;  // In PEM, the authorities to trust for the provider in place of the system's.
  std::vector<SsoGroup> groups;
  static constexpr std::array kRules{required("issuer"), required("client_id"),
                                     Rule{.name = "ca", .document = true}, required("groups")};
};
BERTH_REQUEST(SsoSettings, issuer, client_id, client_secret, scopes, name_claim, email_claim, groups_claim,
              access_lasts, ca, groups)

struct SsoConfiguration {
  std::optional<SsoSettings> settings;  // Null while single sign-on is off.
  bool has_client_secret = false;
};
BERTH_REPLY(SsoConfiguration, settings, has_client_secret)

struct SsoStatus {
  bool enabled = false;
};
BERTH_REPLY(SsoStatus, enabled)

// An account that a person's groups let them into.
struct SsoAccount {
  std::string name;
  Role role{};
};
BERTH_REPLY(SsoAccount, name, role)

// With neither member, it begins a sign-in.
struct SsoSignIn {
  Omittable<std::string> response;  // The query with which the provider sent the browser back.
  Omittable<std::string> account;   // The choice among the last step's accounts.
  static constexpr std::array kRules{Rule{.name = "response", .document = true}};
};
BERTH_REQUEST(SsoSignIn, response, account)

struct SsoStep {
  std::optional<std::string> url;    // Send the browser there.
  std::vector<SsoAccount> accounts;  // If there are any, the person must choose one.
  bool signed_in = false;
};
BERTH_REPLY(SsoStep, url, accounts, signed_in)

struct DeviceCode {
  std::string attempt;  // A secret, with which to finish the login.
  std::string url;      // For the person to open.
  std::string user_code;
  Duration interval;  // How long to wait before each try to finish.
  Time expires_at;
};
BERTH_REPLY(DeviceCode, attempt, url, user_code, interval, expires_at)

struct LoginAttempt {
  std::string attempt;
  Omittable<std::string> account;  // Needed only by someone who is in several.
  static constexpr std::array kRules{required_document("attempt")};
};
BERTH_REQUEST(LoginAttempt, attempt, account)

struct Login {
  std::string secret;  // Shown once. It gets keys, and ends the login.
  std::string account_name;
  std::string user;
  Role role{};
  std::string region;  // The fleet's first.
  Time expires_at;
};
BERTH_REPLY(Login, secret, account_name, user, role, region, expires_at)

// With no login and no accounts, the person has not yet approved.
struct LoginProgress {
  std::optional<Login> login;
  std::vector<SsoAccount> accounts;  // If there are any, the person must choose one.
  bool slow_down = false;            // Add five seconds to the interval.
};
BERTH_REPLY(LoginProgress, login, accounts, slow_down)

struct LoginSecret {
  std::string secret;
  static constexpr std::array kRules{required("secret")};
};
BERTH_REQUEST(LoginSecret, secret)

struct LoginKey {
  std::string access_key_id;
  std::string secret_access_key;
  Time expires_at;
};
BERTH_REPLY(LoginKey, access_key_id, secret_access_key, expires_at)

inline constexpr Operation<Empty, SsoStatus> kGetSso{"GET", "/v1/sso", "getSso"};
inline constexpr Operation<SsoSignIn, SsoStep> kSignInWithSso{"POST", "/v1/sso/session", "signInWithSso"};
inline constexpr Operation<Empty, DeviceCode> kStartLogin{"POST", "/v1/sso/device", "startLogin"};
inline constexpr Operation<LoginAttempt, LoginProgress> kFinishLogin{"POST", "/v1/sso/login", "finishLogin"};
inline constexpr Operation<LoginSecret, LoginKey> kRenewLoginKey{"POST", "/v1/sso/keys", "renewLoginKey"};
inline constexpr Operation<LoginSecret, Empty> kEndLogin{"POST", "/v1/sso/logout", "endLogin"};
inline constexpr Operation<Empty, SsoConfiguration> kGetSsoSettings{"GET", "/v1/admin/sso", "getSsoSettings"};
inline constexpr Operation<SsoSettings, SsoConfiguration> kSetSsoSettings{"PUT", "/v1/admin/sso",
                                                                          "setSsoSettings"};
inline constexpr Operation<Empty, SsoConfiguration> kDeleteSsoSettings{"DELETE", "/v1/admin/sso",
                                                                       "deleteSsoSettings"};

}  // namespace berth::api
