#pragma once

// The rest of the operator's work: revoking, the clock, the audit trail, what is set aside and backups.

#include "api/common.h"

namespace berth::api {

struct NewRevocation {
  std::string id;
  std::string reason;
  bool dry_run = false;
  // Refuses unless it is on the wait list, and so spares the block of a request that has just been filled.
  Omittable<bool> only_if_waiting;
  static constexpr std::array kRules{required("id")};
};
BERTH_REQUEST(NewRevocation, id, reason, dry_run, only_if_waiting)

struct Revocation {
  std::string id;
  Money refund;
  bool dry_run = false;
};
BERTH_REPLY(Revocation, id, refund, dry_run)

struct ClockMove {
  Omittable<Time> set;
  Omittable<Duration> advance;  // Such as 90s, 2h or 1d12h.
  Omittable<Time> confirm;      // The `machine_time` that /v1/whoami gave, to say that it is right.
};
BERTH_REQUEST(ClockMove, set, advance, confirm)

struct Clock {
  Time time;
};
BERTH_REPLY(Clock, time)

struct AuditQuery {
  Omittable<std::string> account;
  std::string resource;
  bool newest_first = false;
  int limit = kDefaultPageSize;
  std::string after;
  std::string user;  // Only what users of this name did.
  static constexpr std::array kRules{kPageSizeRule};
};
BERTH_REQUEST(AuditQuery, account, resource, newest_first, limit, after, user)

struct AuditRecord {
  Time time;
  std::string account_id;
  std::string key_id;
  std::string action;
  Names resources;
  std::string detail;
  std::string request_id;
  std::optional<std::string> account_name;  // Who acted. Null if the server did.
  std::optional<std::string> key_name;      // Null once the key has been revoked.
  // The account that the first resource is, or belongs to, where that is still known.
  std::optional<std::string> owner_name;
  std::optional<std::string> user;  // Who acted. Null if the server or a cluster's controller did.
  static constexpr std::string_view kListKey = "records";
  static constexpr std::array kAddedLater{"account_name", "key_name", "owner_name", "user"};
};
BERTH_REPLY(AuditRecord, time, account_id, key_id, action, resources, detail, request_id, account_name,
            key_name, owner_name, user)

BERTH_ENUM(RecordKind, reservation, instance, maintenance, budget, request)

struct SetAsideRecord {
  std::string id;
  RecordKind kind{};
  std::optional<std::string> account_id;
  Time since;
  std::string reason;
  static constexpr std::string_view kListKey = "set_aside";
};
BERTH_REPLY(SetAsideRecord, id, kind, account_id, since, reason)

struct Backup {
  std::string path;  // On the server. Serve it with --data to restore.
};
BERTH_REPLY(Backup, path)

inline constexpr Operation<NewRevocation, Revocation> kRevoke{"POST", "/v1/admin/revocations", "revoke"};
inline constexpr Operation<ClockMove, Clock> kMoveClock{"POST", "/v1/admin/clock", "moveClock"};
inline constexpr Operation<AuditQuery, Page<AuditRecord>> kListAudit{"GET", "/v1/admin/audit", "listAudit"};
inline constexpr Operation<Empty, List<SetAsideRecord>> kListSetAside{"GET", "/v1/admin/set-aside",
                                                                      "listSetAside"};
inline constexpr Operation<Empty, Backup> kBackUp{"POST", "/v1/admin/backups", "backUp"};

}  // namespace berth::api
