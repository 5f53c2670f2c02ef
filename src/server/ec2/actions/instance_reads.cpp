#include <array>

#include "base/core/zone.h"
#include "ledger/model/names.h"
#include "server/ec2/action.h"
#include "server/ec2/filters.h"
#include "server/ec2/instance_view.h"
#include "server/ec2/lookup.h"

namespace berth::server::ec2 {
namespace {

using ledger::Instance;
using ledger::InstanceState;
using ledger::name_of;

// Not even * matches what an instance does not have.
bool if_any(Test test, std::string_view value) {
  return !value.empty() && test(value);
}

bool by_zone(const Instance& row, Test test) {
  return test(row.zone);
}
bool by_zone_id(const Instance& row, Test test) {
  return test(zone_id(row.region, row.zone));
}
bool by_type(const Instance& row, Test test) {
  return test(row.instance_type);
}
bool by_state_name(const Instance& row, Test test) {
  return test(name_of(row.state));
}
bool by_state_code(const Instance& row, Test test) {
  return test.number(state_code(row.state));
}

constexpr auto kInstanceFields = std::to_array<Field<Instance>>({
    {"availability-zone", by_zone},
    {"availability-zone-id", by_zone_id},
    {"capacity-reservation-id",
     [](const Instance& row, Test test) { return if_any(test, row.reservation_id); }},
    {"capacity-reservation-specification.capacity-reservation-preference",
     [](const Instance& row, Test test) { return test(name_of(row.machine().preference)); }},
    {"capacity-reservation-specification.capacity-reservation-target.capacity-reservation-id",
     [](const Instance& row, Test test) { return if_any(test, row.machine().target); }},
    {"client-token", [](const Instance& row, Test test) { return if_any(test, row.machine().client_token); }},
    {"image-id", [](const Instance& row, Test test) { return test(row.machine().details.image_id); }},
    {"instance-id", [](const Instance& row, Test test) { return test(row.id); }},
    {"instance-lifecycle",
     [](const Instance& row, Test test) {
       return row.machine().market != ledger::Market::on_demand && test(name_of(row.machine().market));
     }},
    {"instance-state-code", by_state_code},
    {"instance-state-name", by_state_name},
    {"instance-type", by_type},
    {"instance.group-id",
     [](const Instance& row, Test test) { return test.any_of(LaunchSettings::of(row).group_ids); }},
    {"ipv6-address", [](const Instance& row, Test test) { return if_any(test, ipv6_address(row)); }},
    {"key-name", [](const Instance& row, Test test) { return if_any(test, row.machine().details.key_name); }},
    {"launch-index", [](const Instance& row, Test test) { return test.number(row.machine().launch_index); }},
    {"launch-time", [](const Instance& row, Test test) { return test(row.launched_at); }},
    {"owner-id", [](const Instance& row, Test test) { return test(row.account); }},
    {"placement-group-name", matches_nothing<Instance>},
    {"platform-details", [](const Instance& row, Test test) { return test(row.machine().platform); }},
    {"private-dns-name", [](const Instance& row, Test test) { return if_any(test, private_dns_name(row)); }},
    {"private-ip-address",
     [](const Instance& row, Test test) { return if_any(test, private_ip(row, LaunchSettings::of(row))); }},
    {"reservation-id", [](const Instance& row, Test test) { return test(row.machine().batch_id); }},
    {"state-reason-code", [](const Instance& row, Test test) { return if_any(test, row.reason_code); }},
    {"subnet-id",
     [](const Instance& row, Test test) { return if_any(test, LaunchSettings::of(row).subnet_id); }},
    {"tenancy", [](const Instance& row, Test test) { return test(row.machine().tenancy); }},
    {kTagFilters, [](const Instance& row, Test test) { return test.tags(row.tags); }},
});

// A node that fails takes its instance with it, so one that runs is well.
std::string_view health_of(const Instance& instance) {
  return instance.state == InstanceState::running ? "ok" : "not-applicable";
}

constexpr auto kInstanceStatusFields = std::to_array<Field<Instance>>({
    {"availability-zone", by_zone},
    {"availability-zone-id", by_zone_id},
    {"instance-state-code", by_state_code},
    {"instance-state-name", by_state_name},
    {"instance-status.status", [](const Instance& row, Test test) { return test(health_of(row)); }},
    {"system-status.status", [](const Instance& row, Test test) { return test(health_of(row)); }},
});

constexpr auto kTopologyFields = std::to_array<Field<Instance>>(
    {{"availability-zone", by_zone}, {"instance-type", by_type}, {"zone-id", by_zone_id}});

struct InstanceList {
  Filters<Instance> filters;
  Selection selection;
  Page page;

  static ApiResult<InstanceList> read(const Params& params, std::span<const Field<Instance>> fields,
                                      int least, int most) {
    InstanceList read;
    read.filters = BERTH_TRY(Filters<Instance>::read(params, fields));
    read.selection.ids = BERTH_TRY(kInstanceId.read_list(params, "InstanceId"));
    read.page = BERTH_TRY(Page::read(params, least, most));
    return read;
  }

  bool takes(const Instance& instance, const std::string& key) {
    return filters.pass(instance) && page.take(key);
  }
};

ApiResult<Step> describe_instances(const Params& params) {
  InstanceList request = BERTH_TRY(InstanceList::read(params, kInstanceFields, 5, 1000));
  if (!request.selection.ids.empty() && params.has("MaxResults")) {
    return refuse(kInvalidCombination,
                  "The parameter InstanceId cannot be used with the parameter MaxResults.");
  }
  // As on EC2, terminated instances drop out of a plain list. Here they can still be asked for.
  request.selection.with_history = request.filters.mention("instance-state-name") &&
                                   request.filters.allow("instance-state-name", "terminated");

  return [request = std::move(request)](Context& context) mutable -> ApiResult<> {
    XmlWriter& xml = context.xml.open("reservationSet");
    std::string batch;
    const auto close_batch = [&] {
      if (!batch.empty()) xml.close().close();
    };
    std::map<std::string, std::string> architectures;
    const auto write = [&](const Instance& instance, const std::string& key) {
      if (!request.takes(instance, key)) return;
      if (instance.machine().batch_id != batch) {
        close_batch();
        open_batch(xml.open("item"), instance);
        batch = instance.machine().batch_id;
      }
      const auto [known, is_new] = architectures.try_emplace(instance.instance_type);
      const auto look_up = [&](service::Work& work) -> ApiResult<std::string> {
        return architecture_of(work.state().fleet(), instance);
      };
      if (is_new) known->second = context.reader.look(look_up).value_or("");
      write_instance(xml, instance, LaunchSettings::of(instance), known->second);
    };
    BERTH_TRY(visit<Instance>(context, request.selection, request.page, write));
    close_batch();
    request.page.finish(xml.close());
    return {};
  };
}

ApiResult<Step> describe_status(const Params& params) {
  InstanceList request = BERTH_TRY(InstanceList::read(params, kInstanceStatusFields, 5, 1000));
  const bool all = BERTH_TRY(params.boolean("IncludeAllInstances")).value_or(false);
  return [request = std::move(request), all](Context& context) mutable {
    const auto write = [&](const Instance& instance, const std::string& key) {
      if ((!all && instance.state != InstanceState::running) || !request.takes(instance, key)) return;
      XmlWriter& xml = context.xml;
      const auto item = xml.scope("item");
      xml.text("instanceId", instance.id)
          .text("availabilityZone", instance.zone)
          .text("availabilityZoneId", zone_id(instance.region, instance.zone));
      write_state(xml, "instanceState", instance.state);
      for (const char* check : {"instanceStatus", "systemStatus"})
        xml.open(check).text("status", health_of(instance)).close();
    };
    return list<Instance>(context, "instanceStatusSet", request.selection, request.page, write);
  };
}

ApiResult<Step> describe_topology(const Params& params) {
  InstanceList request = BERTH_TRY(InstanceList::read(params, kTopologyFields, 1, 100));
  return [request = std::move(request)](Context& context) mutable {
    const auto write = [&](const Instance& instance, const std::string& key) {
      if (instance.state == InstanceState::terminated || !request.takes(instance, key)) return;
      XmlWriter& xml = context.xml;
      const auto item = xml.scope("item");
      std::vector<std::string> path;
      if (instance.state == InstanceState::running) path = {instance.region, instance.zone, instance.island};
      xml.text("instanceId", instance.id)
          .text("instanceType", instance.instance_type)
          .texts("networkNodeSet", path)
          .text("availabilityZone", instance.zone)
          .text("zoneId", zone_id(instance.region, instance.zone));
      if (const std::string block = block_id_of(instance); !block.empty()) xml.text("capacityBlockId", block);
    };
    return list<Instance>(context, "instanceSet", request.selection, request.page, write);
  };
}

}  // namespace

Actions instance_read_actions() {
  return {{"DescribeInstanceStatus", Permission::account, Effect::lists, describe_status},
          {"DescribeInstanceTopology", Permission::account, Effect::lists, describe_topology},
          {"DescribeInstances", Permission::account, Effect::lists, describe_instances}};
}

}  // namespace berth::server::ec2
