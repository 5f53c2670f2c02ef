#pragma once

#include "server/rest/route.h"

namespace berth::server::rest {

// A page that is filtered, or read newest first, may be short or empty before the end.
Answer list_audit(const Exchange& exchange, Reader& reader);

}  // namespace berth::server::rest
