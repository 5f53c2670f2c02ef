#include "server/rest/route.h"

namespace berth::server::rest {

Routes mail_routes() {
  return {};
}

}  // namespace berth::server::rest
