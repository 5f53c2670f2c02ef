#include "ledger/model/names.h"

#include <array>

namespace berth::ledger {

// Naming the last enumerator makes a list of the wrong length a compile error.
#define BERTH_NAMES(last, ...)                                                     \
  template <>                                                                      \
  std::span<const std::string_view> names_of<decltype(last)>() {                   \
    static constexpr auto kNames = std::to_array<std::string_view>({__VA_ARGS__}); \
    static_assert(kNames.size() == static_cast<std::size_t>(last) + 1);            \
    return kNames;                                                                 \
  }

BERTH_NAMES(Form::subscriptions, "on-demand", "reservations", "blocks", "pods", "subscriptions")
BERTH_NAMES(Quota::gpus, "instances", "block-instances", "spot-instances", "subscription-nodes", "pod-gpus",
            "gpus")
BERTH_NAMES(ChargeKind::lending_credit, "block-fee", "extension-fee", "instalment", "reserved-use",
            "reserved-idle", "on-demand", "spot", "pod-use", "pod-idle", "credit", "refund", "forfeit",
            "adjustment", "sublet", "sublet-credit", "lending-credit")
BERTH_NAMES(RequestState::cancelled, "waiting", "filled", "expired", "cancelled")
BERTH_NAMES(Obstacle::account, "price", "quota", "budget", "account")
BERTH_NAMES(BudgetKind::spend_per_month, "gpu_hours_per_week", "gpu_hours_per_month", "spend_per_week",
            "spend_per_month")
BERTH_NAMES(OverBudget::end, "allow", "end")
BERTH_NAMES(ReservationState::cancelled, "scheduled", "active", "expired", "cancelled")
BERTH_NAMES(MaintenanceState::cancelled, "scheduled", "active", "expired", "cancelled")
BERTH_NAMES(InstanceState::terminated, "pending", "running", "stopping", "stopped", "shutting-down",
            "terminated")
BERTH_NAMES(Market::capacity_block, "on-demand", "spot", "capacity-block")
BERTH_NAMES(Preference::reservations_only, "open", "none", "capacity-reservations-only")
BERTH_NAMES(Role::host, "machine", "cluster-node", "pod-host")
BERTH_NAMES(Tenure::overdue, "none", "slot", "hold", "interruptible", "overdue")
BERTH_NAMES(OrderAction::warn, "provision", "start", "stop", "release", "join", "leave", "drain", "warn")
BERTH_NAMES(Scheduler::slurm, "kubernetes", "slurm")
BERTH_NAMES(Health::restoring, "healthy", "failed", "restoring")
BERTH_NAMES(Code::suspended, "InvalidParameterValue", "InvalidParameterCombination", "Unsupported",
            "UnsupportedOperation", "UnauthorizedOperation", "InsufficientInstanceCapacity",
            "ReservationCapacityExceeded", "InvalidCapacityReservationState.PendingActivation",
            "IncorrectState", "IncorrectInstanceState", "InvalidCapacityBlockOfferingIdExpired",
            "InstanceLimitExceeded", "TagLimitExceeded", "InvalidCapacityReservationId.NotFound",
            "InvalidInstanceID.NotFound", "NotFound", "AlreadyExists", "Conflict", "OperationNotPermitted",
            "SpotMaxPriceTooLow", "BudgetExceeded", "AccountSuspended")

}  // namespace berth::ledger
