#include "server/rest/route.h"

namespace berth::server::rest {

Routes sso_routes() {
  return {};
}

}  // namespace berth::server::rest
