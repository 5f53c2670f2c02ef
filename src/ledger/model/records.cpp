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

// Pod slots are in no placement, so their terms count them.
int unplaced(const Terms& terms, int PodTerms::* count) {
  return std::visit(
      Each{[](const CapacityTerms&) { return 0; }, [](const BlockTerms&) { return 0; },
           [](const SubscriptionTerms&) { return 0; }, [&](const PodTerms& it) { return it.*count; }},
      terms);
}

}  // namespace

Form Reservation::form() const {
  return std::visit(Each{[](const CapacityTerms&) { return Form::reservations; },
                         [](const BlockTerms&) { return Form::blocks; },
                         [](const SubscriptionTerms&) { return Form::subscriptions; },
                         [](const PodTerms&) { return Form::pods; }},
                    terms);
}

std::string_view Reservation::series_id() const {
  const auto* block = std::get_if<BlockTerms>(&terms);
  return block != nullptr ? std::string_view(block->series_id) : std::string_view();
}

GuestTerms Reservation::terms_for(const AccountId& guest) const {
  const auto found = guest_terms.find(guest);
  return found != guest_terms.end() ? found->second : GuestTerms();
}

BlockShape Reservation::sold_as() const {
  const auto& block = std::get<BlockTerms>(terms);
  return block.sold_as.value_or(BlockShape{instance_type, count, block.periods.at(0).span});
}

bool Reservation::changeable() const {
  const auto* block = std::get_if<BlockTerms>(&terms);
  return block != nullptr && block->changes.allow_changes();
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

bool Reservation::spans_islands() const {
  return std::visit(
      Each{[](const CapacityTerms&) { return true; }, [](const BlockTerms&) { return false; },
           [](const SubscriptionTerms&) { return false; }, [](const PodTerms&) { return true; }},
      terms);
}

bool Reservation::tied_to_island() const {
  const auto* subscription = std::get_if<SubscriptionTerms>(&terms);
  return subscription != nullptr && subscription->tied_to_island;
}

bool Reservation::open() const {
  return std::visit(
      Each{[](const CapacityTerms& it) { return it.options.open; }, [](const BlockTerms&) { return false; },
           [](const SubscriptionTerms&) { return false; }, [](const PodTerms&) { return false; }},
      terms);
}

const std::set<AccountId>& Reservation::shared_with() const {
  const auto* none = &kNone<std::set<AccountId>>;
  return *std::visit(
      Each{[](const CapacityTerms& it) { return &it.shared_with; },
           [](const BlockTerms& it) { return &it.shared_with; },
           [&](const SubscriptionTerms&) { return none; }, [&](const PodTerms&) { return none; }},
      terms);
}

const std::vector<Period>& Reservation::periods() const {
  const auto* none = &kNone<std::vector<Period>>;
  return *std::visit(
      Each{[&](const CapacityTerms&) { return none; }, [](const BlockTerms& it) { return &it.periods; },
           [](const SubscriptionTerms& it) { return &it.periods; }, [&](const PodTerms&) { return none; }},
      terms);
}

const std::vector<Instalment>& Reservation::instalments() const {
  const auto* none = &kNone<std::vector<Instalment>>;
  return *std::visit(Each{[&](const CapacityTerms&) { return none; }, [&](const BlockTerms&) { return none; },
                          [](const SubscriptionTerms& it) { return &it.instalments; },
                          [&](const PodTerms&) { return none; }},
                     terms);
}

const Hourly& Reservation::hourly() const {
  const auto* none = &kNone<Hourly>;
  return *std::visit(
      Each{[](const CapacityTerms& it) { return &it.hourly; }, [&](const BlockTerms&) { return none; },
           [&](const SubscriptionTerms&) { return none; }, [](const PodTerms& it) { return &it.hourly; }},
      terms);
}

Hourly& Reservation::edit_hourly() {
  return form() == Form::pods ? pods().hourly : std::get<CapacityTerms>(terms).hourly;
}

int Reservation::used() const {
  return unplaced(terms, &PodTerms::used) + sum(placements, &Placement::used);
}
int Reservation::short_by() const {
  return unplaced(terms, &PodTerms::short_by) + sum(placements, &Placement::short_by);
}
int Reservation::at_risk() const {
  return unplaced(terms, &PodTerms::at_risk) + sum(placements, &Placement::at_risk);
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

Role Instance::role() const {
  return std::visit(
      Each{[](const Machine&) { return Role::machine; },
           [](const ClusterNode&) { return Role::cluster_node; }, [](const Host&) { return Role::host; }},
      use);
}

const Membership& Instance::membership() const {
  return *std::visit(Each{[](const Machine&) { return &kNone<Membership>; },
                          [](const ClusterNode& it) { return &it.membership; },
                          [](const Host& it) { return &it.membership; }},
                     use);
}

Membership& Instance::edit_membership() {
  return role() == Role::host ? host().membership : std::get<ClusterNode>(use).membership;
}

const InstanceId& Node::instance() const {
  const auto* held = std::get_if<InstanceId>(&occupant);
  return held != nullptr ? *held : kNone<InstanceId>;
}

const MaintenanceId& Node::maintenance() const {
  const auto* held = std::get_if<MaintenanceId>(&occupant);
  return held != nullptr ? *held : kNone<MaintenanceId>;
}

}  // namespace berth::ledger
