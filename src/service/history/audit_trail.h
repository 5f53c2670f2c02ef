#pragma once

#include "service/writer/work.h"

namespace berth::service {

// The serial of the newest audit entry, or 0. Serials count up by one.
ledger::Serial last_audit_entry(Work& work);

}  // namespace berth::service
