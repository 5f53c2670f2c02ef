#include "service/identity/principal.h"

#include <gtest/gtest.h>

namespace berth::service {
namespace {

std::string granted(const Principal& principal) {
  using enum Permission;
  std::string letters;
  for (const Permission needed :
       {anyone, key, account, member, admin, auditor, operator_only, cluster_reader, cluster})
    letters += authorize(principal, needed, "prod") ? 'y' : 'n';
  return letters;
}

TEST(Authorize, EachRoleHasItsOwnPermissions) {
  EXPECT_EQ(granted({.role = Role::viewer}), "yyynnnnnn");
  EXPECT_EQ(granted({.role = Role::member}), "yyyynnnnn");
  EXPECT_EQ(granted({.role = Role::admin}), "yyyyynnnn");
  EXPECT_EQ(granted({.role = Role::viewer, .in_operators_account = true}), "yyynnynyn");
  EXPECT_EQ(granted({.role = Role::member, .in_operators_account = true}), "yyyynnnnn");
  EXPECT_EQ(granted({.role = Role::admin, .in_operators_account = true}), "yyyyyyyyy");
  EXPECT_EQ(granted({.role = Role::admin, .cluster = "prod", .in_operators_account = true}), "yynnnnnyy");
  EXPECT_EQ(granted({.cluster = "test"}), "yynnnnnnn");
}

TEST(Authorize, AuditorsSeeOtherAccountsAndOnlyTheOperatorControlsThem) {
  for (const bool of_operator : {false, true}) {
    for (const Role role : {Role::viewer, Role::member, Role::admin}) {
      const Principal ada{.account = "1", .role = role, .user = "ada", .in_operators_account = of_operator};
      EXPECT_TRUE(ada.reaches("1"));
      EXPECT_EQ(ada.reaches("2"), of_operator && role != Role::member);
      EXPECT_TRUE(ada.controls("1", "ada"));
      EXPECT_EQ(ada.controls("1", "bo"), role == Role::admin);
      EXPECT_EQ(ada.controls("1", ""), role == Role::admin);
      EXPECT_EQ(ada.controls("2", "ada"), of_operator && role == Role::admin);
    }
  }
  const Principal controller{.account = "1", .cluster = "prod", .in_operators_account = true};
  EXPECT_FALSE(controller.reaches("2"));
  EXPECT_FALSE(controller.controls("1", ""));
}

}  // namespace
}  // namespace berth::service
