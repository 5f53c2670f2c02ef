#include "ledger/reports/gpu_hours.h"

#include "ledger/reports/bill.h"

namespace berth::ledger {

void GpuSeconds::add(const Charge& charge, Span within) {
  const std::int64_t seconds = metered_seconds(charge, within) * charge.gpus;
  if (charge.kind == ChargeKind::credit) {
    undelivered += seconds;
    if (was_also_idle(charge)) idle -= seconds;
  } else if (charge.kind == ChargeKind::lending_credit) {
    lent += seconds;
  } else {
    (is_idle_time(charge.kind) ? idle : used) += seconds;
  }
}

// A fee, a refund or an adjustment is an instant, and so falls in no span.
std::int64_t metered_seconds(const Charge& charge, Span within) {
  if (charge.kind == ChargeKind::sublet || charge.kind == ChargeKind::sublet_credit) return 0;
  const Span part = charge.span.intersect(within);
  return part.empty() ? 0 : charge.unit_seconds / charge.span.length().count() * part.length().count();
}

Charge upcoming_time(const State& state, const Reservation& reservation, Span within) {
  const bool of_pods = reservation.form() == Form::pods;
  const Span left = reservation.span.intersect(within);
  return {
      .account = reservation.account,
      .span = left,
      .unit_seconds = reservation.finished() || left.empty() ? 0 : reservation.count * left.length().count(),
      .instance_type = of_pods ? reservation.pods().shape.accelerator : reservation.instance_type,
      .tags = reservation.tags,
      .user = reservation.user,
      .gpus = of_pods ? reservation.pods().shape.gpus : state.gpus_of(reservation.instance_type)};
}

}  // namespace berth::ledger
