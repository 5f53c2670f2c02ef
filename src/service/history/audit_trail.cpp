#include "service/history/audit_trail.h"

#include "service/writer/memory.h"

namespace berth::service {

ledger::Serial last_audit_entry(Work& work) {
  return work.memory().head.last_audit_entry;
}

}  // namespace berth::service
