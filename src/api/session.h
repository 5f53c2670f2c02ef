#pragma once

// The server itself, and who is calling it.

#include "api/common.h"

namespace berth::api {

struct Status {
  std::string status;
};
BERTH_REPLY(Status, status)

struct ErrorDetail {
  std::string code;
  std::string message;
};
BERTH_REPLY(ErrorDetail, code, message)

struct ErrorReply {
  ErrorDetail error;
};
BERTH_REPLY(ErrorReply, error)

BERTH_ENUM(Access, anyone, key, account, operator_, cluster)

struct RouteField {
  std::string name;
  bool required = false;
};
BERTH_REPLY(RouteField, name, required)

struct Route {
  std::string method;
  std::string path;
  std::string operation;
  Access access{};
  std::vector<RouteField> fields;  // Of the query for GET, and otherwise of the body.
  // The least role that a user needs, which for the operator's routes is in the operator's account. Null if
  // `access` is anyone or key.
  std::optional<Role> role;
  static constexpr std::array kAddedLater{"role"};
  static constexpr std::string_view kListKey = "routes";
};
BERTH_REPLY(Route, method, path, operation, access, fields, role)

struct Withdrawal {
  std::string idempotency_key;  // That of the request to withdraw.
  static constexpr std::array kRules{required("idempotency_key")};
};
BERTH_REQUEST(Withdrawal, idempotency_key)

BERTH_ENUM(ClockStatus, ok, held, behind)

// How the clock of the server's machine stands to the ledger's.
struct MachineClock {
  ClockStatus status{};
  Time machine_time;
  // False after a start whose clock is held, until it is corrected or confirmed.
  bool selling = false;
};
BERTH_REPLY(MachineClock, status, machine_time, selling)

struct Whoami {
  std::string account_id;
  std::string account_name;
  std::string key_id;
  bool operator_ = false;
  bool sandbox = false;
  std::optional<std::string> cluster;  // Set if the key is limited to one.
  Time time;
  std::optional<std::string> csrf_token;  // In a session, what to send as X-CSRF-Token.
  MachineClock clock;
  bool disk_full = false;           // Changes are refused for want of room.
  std::string time_zone;            // The fleet's.
  std::optional<std::string> user;  // Null for a cluster's key, as are the next two.
  std::optional<Role> role;
  std::optional<NameOf<UserOrigin>> origin;
  bool auditor = false;  // A viewer of the operator's account, who may read all that the operator may.
  bool priced = true;    // False if everything is free for this account, so show GPU-hours and no dollars.
  static constexpr std::array kAddedLater{"clock", "disk_full", "time_zone", "user",
                                          "role",  "origin",    "auditor",   "priced"};
};
BERTH_REPLY(Whoami, account_id, account_name, key_id, operator_, sandbox, cluster, time, csrf_token, clock,
            disk_full, time_zone, user, role, origin, auditor, priced)

struct SignIn {
  Omittable<std::string> access_key_id;
  Omittable<std::string> secret_access_key;
  Omittable<std::string> link;  // In place of a key: what follows #sign-in= in a link.
};
BERTH_REQUEST(SignIn, access_key_id, secret_access_key, link)

struct SignInLink {
  std::string url;
  Time expires_at;
};
BERTH_REPLY(SignInLink, url, expires_at)

inline constexpr Operation<Empty, Status> kHealth{"GET", "/healthz", "health"};
inline constexpr Operation<Empty, Status> kReadiness{"GET", "/readyz", "readiness"};
inline constexpr Operation<Empty, Text> kMetrics{"GET", "/metrics", "metrics"};
inline constexpr Operation<Empty, List<Route>> kListRoutes{"GET", "/v1/routes", "listRoutes"};
inline constexpr Operation<Withdrawal, Empty> kWithdrawRequest{"POST", "/v1/withdrawals", "withdrawRequest"};
inline constexpr Operation<Empty, Whoami> kWhoami{"GET", "/v1/whoami", "whoami"};
inline constexpr Operation<SignIn, Whoami> kSignIn{"POST", "/v1/session", "signIn"};
inline constexpr Operation<Empty, Empty> kSignOut{"DELETE", "/v1/session", "signOut"};
inline constexpr Operation<Empty, SignInLink> kCreateSignInLink{"POST", "/v1/sign-in-links",
                                                                "createSignInLink"};

}  // namespace berth::api
