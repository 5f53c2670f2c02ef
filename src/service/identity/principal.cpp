#include "service/identity/principal.h"

#include "base/core/text.h"

namespace berth::service {

Result<> authorize(const Principal& principal, Permission needed, std::string_view cluster) {
  if (needed == Permission::anyone || needed == Permission::key) return {};
  switch (principal.role) {
    case Role::site_operator:
      return {};
    case Role::controller:
      if (needed == Permission::cluster && principal.cluster == cluster) return {};
      return fail("This key may only speak for the cluster {}.", quote(principal.cluster));
    case Role::tenant:
      break;
  }
  if (needed == Permission::account || needed == Permission::member || needed == Permission::admin) return {};
  return fail("This needs the {}'s key.", needed == Permission::cluster ? "cluster" : "operator");
}

}  // namespace berth::service
