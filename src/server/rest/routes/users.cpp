#include "server/rest/route.h"

namespace berth::server::rest {

Routes user_routes() {
  return {};
}

}  // namespace berth::server::rest
