#include "server/rest/route.h"

namespace berth::server::rest {

Routes gpu_hour_routes() {
  return {};
}

}  // namespace berth::server::rest
