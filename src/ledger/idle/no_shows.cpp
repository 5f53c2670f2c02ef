#include "ledger/idle/no_shows.h"

#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/nodes/cluster_nodes.h"
#include "ledger/products/cancellation.h"

namespace berth::ledger {
namespace {

void excuse(Transaction& tx, const Reservation& reservation) {
  tx.edit(reservation, [](Reservation& edited) { edited.no_show_after.reset(); });
}

void judge_no_show(Transaction& tx, const Reservation& reservation, bool known_unused) {
  if (tx.now() < reservation.no_show_warning_at() || reservation.no_show_at() >= reservation.span.end) return;
  if (reservation.short_by() > 0 || !check_not_suspended(tx.state(), reservation.account))
    return excuse(tx, reservation);
  if (reservation.no_show_warned && tx.now() >= reservation.no_show_at()) {
    if (known_unused) end_early(tx, reservation, Ending::no_show);
  } else if (tx.now() < reservation.no_show_at()) {
    tx.edit(reservation, [](Reservation& edited) { edited.no_show_warned = true; });
  } else {
    excuse(tx, reservation);  // its warning never went out
  }
}

}  // namespace

void watch_for_no_show(Transaction& tx, const Reservation& reservation) {
  judge_no_show(tx, reservation, !is_handed_to_slurm(tx.state(), reservation));
}

void judge_use_in_slurm(Transaction& tx, const Reservation& reservation, bool may_have_been_used) {
  // One cluster cannot speak for another.
  if (may_have_been_used || reservation.associations.size() > 1) return excuse(tx, reservation);
  judge_no_show(tx, reservation, true);
}

Decision<> decide(Transaction& tx, const NoteOutage& command) {
  BySerial<Reservation> begun;
  for (const auto& [id, it] : tx.state().all<Reservation>()) {
    if (it.no_show_after && !it.finished() && it.span.start < command.until) begun.emplace(it.serial, &it);
  }
  for (const Reservation* reservation : snapshot(begun)) excuse(tx, *reservation);
  tx.note_outage(command.until);
  return {};
}

}  // namespace berth::ledger
