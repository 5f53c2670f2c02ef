#pragma once

// Who is asking, and what they may do. Both protocols ask here.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/core/result.h"

namespace berth::service {

enum class Role : std::uint8_t {
  tenant,
  site_operator,  // holds a key of the operator's account
  controller,     // holds a key that speaks only for one cluster
};

struct Principal {
  std::string account;
  std::string key_id;
  Role role = Role::tenant;
  std::string cluster;  // a controller's
  std::string user;     // of the account; empty for a controller

  bool is_operator() const { return role == Role::site_operator; }

  // Whether it may see and change what belongs to the account.
  bool reaches(std::string_view owner) const { return is_operator() || owner == account; }

  // The account whose things it reaches, or nothing for every account's.
  std::string scope() const { return is_operator() ? "" : account; }
};

// What a route or an EC2 action needs. docs/openapi.yaml calls it x-access.
enum class Permission : std::uint8_t {
  anyone,
  key,
  account,  // any role in the account
  member,   // or admin
  admin,
  auditor,  // any role in the operator's account
  operator_only,
  cluster,
};

// `cluster` is the one that the request speaks for, if it needs Permission::cluster.
Result<> authorize(const Principal& principal, Permission needed, std::string_view cluster = {});

}  // namespace berth::service
