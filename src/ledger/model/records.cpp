#include "ledger/model/records.h"

#include <algorithm>

namespace berth::ledger {
namespace {

template <typename Item>
int sum(const std::vector<Item>& items, int Item::* field) {
  int total = 0;
  for (const Item& item : items) total += item.*field;
  return total;
}

template <typename T>
const T kNone{};

// The variant's value if it is a T, and otherwise an empty one.
template <typename T, typename Variant>
const T& or_none(const Variant& variant) {
  const T* held = std::get_if<T>(&variant);
  return held != nullptr ? *held : kNone<T>;
}

// The member that `pick` takes from the alternatives that have it, and for the others an empty one.
template <typename T, typename Variant, typename Pick>
const T& member_or_none(const Variant& variant, Pick pick) {
  const auto visit = [&](const auto& held) -> const T& {
    if constexpr (std::is_invocable_v<Pick, decltype(held)>) {
      return *pick(held);
    } else {
      return kNone<T>;
    }
  };
  return std::visit(visit, variant);
}
#define BERTH_MEMBER(name) [](const auto& held) -> decltype(&held.name) { return &held.name; }

}  // namespace

Form Reservation::form() const {
  return std::visit(Each{[](const CapacityTerms&) { return Form::reservations; },
                         [](const BlockTerms&) { return Form::blocks; },
                         [](const SubscriptionTerms&) { return Form::subscriptions; },
                         [](const PodTerms&) { return Form::pods; }},
                    terms);
}

bool Reservation::prepaid() const {
  return std::visit(
      Each{[](const CapacityTerms&) { return false; }, [](const BlockTerms&) { return true; },
           [](const SubscriptionTerms&) { return true; }, [](const PodTerms&) { return false; }},
      terms);
}

bool Reservation::known_to_ec2() const {
  return std::visit(
      Each{[](const CapacityTerms&) { return true; }, [](const BlockTerms&) { return true; },
           [](const SubscriptionTerms&) { return false; }, [](const PodTerms&) { return false; }},
      terms);
}

CapacityOptions Reservation::options() const {
  return std::visit(
      Each{[](const CapacityTerms& it) { return it.options; },
           [](const BlockTerms& it) { return CapacityOptions{.platform = it.platform, .open = false}; },
           [](const SubscriptionTerms&) { return CapacityOptions{.open = false}; },
           [](const PodTerms&) { return CapacityOptions{.open = false}; }},
      terms);
}

bool Reservation::open() const {
  return form() == Form::reservations && std::get<CapacityTerms>(terms).options.open;
}

const std::set<AccountId>& Reservation::shared_with() const {
  return member_or_none<std::set<AccountId>>(terms, BERTH_MEMBER(shared_with));
}

const std::vector<Period>& Reservation::periods() const {
  return member_or_none<std::vector<Period>>(terms, BERTH_MEMBER(periods));
}

const std::vector<Instalment>& Reservation::instalments() const {
  return or_none<SubscriptionTerms>(terms).instalments;
}

const Hourly& Reservation::hourly() const {
  return member_or_none<Hourly>(terms, BERTH_MEMBER(hourly));
}

Hourly& Reservation::edit_hourly() {
  return form() == Form::pods ? pods().hourly : std::get<CapacityTerms>(terms).hourly;
}

int Reservation::used() const {
  return or_none<PodTerms>(terms).used + sum(placements, &Placement::used);
}
int Reservation::short_by() const {
  return or_none<PodTerms>(terms).short_by + sum(placements, &Placement::short_by);
}
int Reservation::at_risk() const {
  return or_none<PodTerms>(terms).at_risk + sum(placements, &Placement::at_risk);
}
int Reservation::associated() const {
  return sum(associations, &Association::count);
}
int Reservation::owed_to_clusters() const {
  return associated() - sum(associations, &Association::delivered);
}

int Reservation::available() const {
  if (state != ReservationState::active || lapsed()) return 0;
  return std::max(0, count - used() - short_by() - owed_to_clusters());
}

const Membership& Instance::membership() const {
  return member_or_none<Membership>(use, BERTH_MEMBER(membership));
}

Membership& Instance::edit_membership() {
  return role() == Role::pod_host ? host().membership : std::get<ClusterNode>(use).membership;
}

const InstanceId& Node::instance() const {
  return or_none<InstanceId>(occupant);
}

const MaintenanceId& Node::maintenance() const {
  return or_none<MaintenanceId>(occupant);
}

}  // namespace berth::ledger
