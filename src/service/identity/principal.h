#pragma once

// Who is asking, and what they may do. Both protocols ask here.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/core/result.h"

namespace berth::service {

// In an account. Each may do all that those before it may.
enum class Role : std::uint8_t {
  viewer,  // reads
  member,  // books and launches, and changes what has their name
  admin,   // changes anything of the account's, and manages its users
};

struct Principal {
  std::string account;
  std::string key_id;
  Role role = Role::viewer;
  std::string cluster;  // if set, the key is a controller's, and speaks only for this cluster
  std::string user;     // of the account; empty for a controller
  bool in_operators_account = false;

  bool is_controller() const { return !cluster.empty(); }
  bool is_admin() const { return role == Role::admin && !is_controller(); }
  bool is_operator() const { return in_operators_account && is_admin(); }

  // The operator does, and so does an auditor, who is a viewer in the operator's account.
  bool sees_all() const { return in_operators_account && role != Role::member && !is_controller(); }

  // Whether it may see what belongs to the account.
  bool reaches(std::string_view owner) const { return sees_all() || owner == account; }

  // Whether it may change, and see the secrets of, what has this user's name in this account.
  bool controls(std::string_view owner, std::string_view owners_user) const {
    return is_operator() || (owner == account && (is_admin() || (!user.empty() && user == owners_user)));
  }

  bool operator==(const Principal&) const = default;
};

// What a route or an EC2 action needs. docs/openapi.yaml calls it x-access.
enum class Permission : std::uint8_t {
  operator_only,
  auditor,  // or the operator
  admin,
  member,          // or an admin
  account,         // any role in the account
  cluster,         // its controller, or the operator
  cluster_reader,  // those, or an auditor
  key,
  anyone,
};

// The cluster is the one that the request speaks for, if it needs a cluster's permission.
Result<> authorize(const Principal& principal, Permission needed, std::string_view cluster_name = {});

}  // namespace berth::service
