#pragma once

#include <string_view>

#include "base/json/json.h"
#include "fleet/fault.h"

namespace berth::fleet {

// The nodes in what kubectl printed as JSON or YAML: a list of them, or just one. Each has a name.
Parsed<json::Array> parse_kubernetes_nodes(std::string_view text);

}  // namespace berth::fleet
