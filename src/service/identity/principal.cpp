#include "service/identity/principal.h"

#include "base/core/text.h"

namespace berth::service {

Result<> authorize(const Principal& principal, Permission needed, std::string_view cluster_name) {
  using enum Permission;
  if (needed == anyone || needed == key) return {};
  const bool of_cluster = needed == cluster || needed == cluster_reader;
  if (principal.is_controller()) {
    if (of_cluster && principal.cluster == cluster_name) return {};
    return fail("This key may only speak for the cluster {}.", quote(principal.cluster));
  }
  if (needed == account || principal.is_operator()) return {};
  if (needed == member || needed == admin) {
    if (principal.role >= (needed == admin ? Role::admin : Role::member)) return {};
    return fail("{} is a {} of the account, and this needs {}.", principal.user,
                principal.role == Role::member ? "member" : "viewer",
                needed == admin ? "an admin" : "a member or an admin");
  }
  if ((needed == auditor || needed == cluster_reader) && principal.sees_all()) return {};
  return fail("This needs the {}'s key.", of_cluster ? "cluster" : "operator");
}

}  // namespace berth::service
