#include "server/rest/route.h"

namespace berth::server::rest {

Routes statement_routes() {
  return {};
}

}  // namespace berth::server::rest
