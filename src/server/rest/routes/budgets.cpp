#include "server/rest/route.h"

namespace berth::server::rest {

Routes budget_routes() {
  return {};
}

}  // namespace berth::server::rest
