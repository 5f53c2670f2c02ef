#pragma once

#include "buyer/account.h"

// Deprecated: include providers/provider.h.
namespace berth::buyer {
using providers::system_charge;
}
