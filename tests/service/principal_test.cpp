#include "service/identity/principal.h"

#include <gtest/gtest.h>

namespace berth::service {
namespace {

// A letter for each of anyone, key, account, operator_only and cluster.
std::string granted(const Principal& principal) {
  std::string letters;
  for (const Permission needed : {Permission::anyone, Permission::key, Permission::account,
                                  Permission::operator_only, Permission::cluster}) {
    letters += authorize(principal, needed, "prod") ? 'y' : 'n';
  }
  return letters;
}

TEST(Authorize, EachRoleHasItsOwnPermissions) {
  EXPECT_EQ(granted({.role = Role::tenant}), "yyynn");
  EXPECT_EQ(granted({.role = Role::site_operator}), "yyyyy");
  EXPECT_EQ(granted({.role = Role::controller, .cluster = "prod"}), "yynny");
  EXPECT_EQ(granted({.role = Role::controller, .cluster = "test"}), "yynnn");
}

TEST(Authorize, OnlyTheOperatorReachesOtherAccounts) {
  for (const Role role : {Role::tenant, Role::site_operator, Role::controller}) {
    const Principal principal{.account = "1", .role = role};
    EXPECT_TRUE(principal.reaches("1"));
    EXPECT_EQ(principal.reaches("2"), role == Role::site_operator);
    EXPECT_EQ(principal.scope(), role == Role::site_operator ? "" : "1");
  }
}

}  // namespace
}  // namespace berth::service
