#pragma once

#include <algorithm>

#include "base/core/zone.h"
#include "providers/provider.h"

namespace berth::providers {

std::shared_ptr<Provider> open_aws(const Client& client);
std::shared_ptr<Provider> open_berth(const Client& client);

// What AWS and a Berth server do alike, in EC2's protocol.
class Ec2Provider : public Provider {
 public:
  Ec2Provider(Client client, Capabilities capabilities)
      : client_(std::move(client)), capabilities_(std::move(capabilities)) {}

  const Capabilities& capabilities() const override { return capabilities_; }
  Outcome<Viewpoint> viewpoint() override { return client_.viewpoint(); }
  Outcome<Names> regions() override { return client_.regions(); }
  std::optional<std::string> configured_region() const override { return client_.configured_region(); }

  List<RegionStatus> for_each_region(const Names& regions, const RegionTask& task) override {
    return client::for_each_region(client_, regions, [&](const Region& one) { return task(RegionRef(one)); });
  }

  Outcome<std::optional<Hardware>> hardware(const RegionRef& region, const std::string& type) override {
    for (const Hardware& listed : BERTH_TRY(in(region).instance_types({{"instance-type", {type}}}))) {
      if (listed.instance_type == type) return std::optional(listed);
    }
    return std::optional<Hardware>();
  }

  List<Hardware> accelerated_types(const RegionRef& region) override {
    // AWS takes ten pages to describe all its types. These are the first letters of the accelerated ones.
    Names patterns{"p*", "g*", "trn*", "inf*", "dl*"};
    if (capabilities_.operator_sets_catalog) patterns.clear();
    std::vector<Hardware> types = BERTH_TRY(in(region).instance_types({{"instance-type", patterns}}));
    std::erase_if(types, [](const Hardware& type) { return !type.accelerators; });
    return types;
  }

  List<Zone> all_zones(const RegionRef& region) override { return in(region).zones(); }

  Outcome<Names> zones(const RegionRef& region, const std::string& type) override {
    Names names;
    for (const TypeOffering& offering : BERTH_TRY(in(region).type_offerings({{"instance-type", {type}}}))) {
      if (!is_priced_apart(offering.zone, region.name)) names.push_back(offering.zone);
    }
    std::ranges::sort(names);
    return names;
  }

  Outcome<std::map<std::string, Money>> prices(const std::string& type) override {
    std::map<std::string, Money> by_region;
    for (const Price& price : BERTH_TRY(client_.on_demand_prices(type)))
      by_region[price.region] = std::max(by_region[price.region], Money{price.hourly_micros});
    return by_region;
  }

  Result<Money> hourly_rate(const std::string& type, const std::string& region,
                            const std::string& zone) override {
    // The Price List knows the Local Zone us-west-2-lax-1a as us-west-2-lax-1.
    const bool is_local = !zone.empty() && is_priced_apart(zone, region);
    const std::string place = is_local ? zone.substr(0, zone.find_last_of("0123456789") + 1) : region;
    const std::vector<Price> listed = BERTH_TRY(client_.on_demand_prices(type, place));
    if (listed.empty()) return fail("no price is published for {}", is_local ? zone : region);
    return Money{listed.front().hourly_micros};
  }

  List<Reservation> reservations(const RegionRef& region, const ReservationFilter& filter) override {
    return in(region).reservations(to_ec2(filter));
  }

  Outcome<Survey<Reservation>> find_reservations(const Names& regions,
                                                 const ReservationFilter& filter) override {
    return client::find_reservations(client_, {regions, to_ec2(filter)});
  }

  Outcome<std::optional<Reservation>> reservation(const RegionRef& region, const std::string& id) override {
    return in(region).reservation(id);
  }

  List<Instance> live_instances(const RegionRef& region, const Names& types) override {
    return in(region).instances({{"instance-type", types}, {"instance-state-name", {"pending", "running"}}});
  }

  List<BlockOffering> block_offerings(const RegionRef& region, const BlockSearch& search) override {
    return in(region).block_offerings(search);
  }

  List<BlockOffering> extension_offerings(const RegionRef& region, const std::string& id, int hours,
                                          SearchPriority priority) override {
    return in(region).extension_offerings(id, hours, priority);
  }

  List<BlockExtension> extension_history(const RegionRef& region, const std::string& id) override {
    return in(region).extension_history(id);
  }

  Outcome<Reservation> purchase_block(const RegionRef& region, const BlockPurchase& purchase) override {
    return in(region).purchase_block(purchase);
  }

  Outcome<BlockExtension> purchase_extension(const RegionRef& region,
                                             const ExtensionPurchase& purchase) override {
    return in(region).purchase_extension(purchase);
  }

  Outcome<Reservation> create_reservation(const RegionRef& region, const NewReservation& request) override {
    return in(region).create_reservation(request);
  }

  Outcome<> resize_reservation(const RegionRef& region, const std::string& id, int count) override {
    return count == 0 ? in(region).cancel_reservation(id) : in(region).modify_reservation({id, count});
  }

  List<Instance> run_instances(const RegionRef& region, const Launch& launch) override {
    return in(region).run_instances(launch);
  }

  Outcome<> set_tag(const RegionRef& region, const std::string& id, const std::string& key,
                    const std::optional<std::string>& value) override {
    return value ? in(region).create_tags(id, {{key, *value}}) : in(region).delete_tags(id, {key});
  }

 protected:
  const Client& library() const { return client_; }
  Region in(const RegionRef& region) const { return region.with_deadline.value_or(client_.in(region.name)); }

 private:
  bool is_priced_apart(const std::string& zone, const std::string& region) const {
    return capabilities_.has_local_zones && is_local_zone(zone, region);
  }

  static Filters to_ec2(const ReservationFilter& filter) {
    Filters filters{{"instance-type", filter.instance_types}, {"tag-key", filter.tag_keys}};
    if (filter.active_only) filters.push_back({"state", {"active"}});
    for (const auto& [key, value] : filter.tags) filters.push_back({"tag:" + key, {value}});
    return filters;
  }

  Client client_;
  Capabilities capabilities_;
};

}  // namespace berth::providers
