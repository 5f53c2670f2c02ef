#include "cli/output/ec2_json.h"

#include <algorithm>

#include "base/core/time.h"
#include "client/hardware.h"

namespace berth::cli {
namespace {

std::string time_text(std::optional<Time> time) {
  return time ? format_time(*time) : "";
}

Json tag_list(const client::Tags& tags) {
  Json::Array pairs;
  for (const auto& [key, value] : tags) pairs.emplace_back(fmt::format("{}={}", key, value));
  return pairs;
}

std::string main_architecture(const client::Hardware& hardware) {
  const auto found =
      std::ranges::find_if(hardware.architectures, [](const std::string& name) { return name != "i386"; });
  return found == hardware.architectures.end() ? "" : *found;
}

}  // namespace

Json reservation_json(const client::Reservation& reservation) {
  Json record = Json::object({{"reservation_id", reservation.id},
                              {"instance_type", reservation.instance_type},
                              {"region", reservation.region},
                              {"availability_zone", reservation.zone},
                              {"total_capacity", reservation.total},
                              {"available_capacity", reservation.available},
                              {"used_capacity", reservation.used},
                              {"state", reservation.state},
                              {"tenancy", reservation.tenancy},
                              {"ebs_optimized", reservation.ebs_optimized}});
  record.set_unless_empty("end_date", time_text(reservation.end))
      .set("platform", reservation.platform)
      .set_unless_empty("tags", tag_list(reservation.tags))
      .set("reservation_type", reservation.is_block ? "capacity-block" : "default")
      .set("match_criteria", reservation.match_criteria)
      .set("owner_id", reservation.owner_id)
      .set_unless_empty("start_date", time_text(reservation.start));
  if (reservation.size != reservation.total) record.set("requested_capacity", reservation.size);
  return record;
}

Json reservation_json(const client::Reservation& reservation, const client::Usability& usability) {
  return with_caveats(reservation_json(reservation).set("available_capacity", usability.free),
                      usability.caveats);
}

Json owned_block_json(const client::Reservation& block, const client::Usability& usability) {
  const Duration length = block.start && block.end ? *block.end - *block.start : Duration();
  Json record = Json::object({{"capacity_block_id", block.id},
                              {"instance_type", block.instance_type},
                              {"instance_count", block.size},
                              {"availability_zone", block.zone},
                              {"start_date", time_text(block.start)},
                              {"end_date", time_text(block.end)},
                              {"duration_hours", length / kHour},
                              {"state", block.state},
                              // truffle's placeholders, kept for its scripts: EC2 reports neither.
                              {"reservation_fee", 0},
                              {"ultra_cluster_placement", true}});
  record.set_unless_empty("tags", tag_list(block.tags))
      .set("region", block.region)
      .set("used_capacity", block.used);
  return with_caveats(std::move(record), usability.caveats);
}

Json offering_json(const client::BlockOffering& offering) {
  Json record = Json::object({{"offering_id", offering.id},
                              {"instance_type", offering.instance_type},
                              {"instance_count", offering.count},
                              {"availability_zone", offering.zone},
                              {"region", offering.region},
                              {"start_date", format_time(offering.start)},
                              {"end_date", format_time(offering.end)},
                              {"duration_hours", offering.hours},
                              {"upfront_fee", offering.upfront_fee},
                              {"currency_code", offering.currency}});
  record.set_unless_empty("tenancy", offering.tenancy);
  if (offering.zone_type != "availability-zone") record.set_unless_empty("zone_type", offering.zone_type);
  record.set_unless_empty("ultraserver_type", offering.ultraserver_type)
      .set_unless_empty("ultraserver_count", offering.ultraserver_count);
  return with_caveats(std::move(record), client::caveats_of(offering));
}

Json instance_json(const client::Instance& instance) {
  return Json::object({{"instance_id", instance.id},
                       {"instance_type", instance.instance_type},
                       {"region", instance.region},
                       {"availability_zone", instance.zone},
                       {"state", instance.state},
                       {"private_dns_name", instance.private_dns_name},
                       {"reservation_id", instance.reservation_id}});
}

Json type_json(const client::TypeInRegion& type, double on_demand_price) {
  const client::Hardware& hardware = type.hardware;
  const client::Accelerators any = hardware.accelerators.value_or(client::Accelerators());
  const client::Accelerators gpus = any.is_gpu ? any : client::Accelerators();
  Json record = Json::object({{"instance_type", hardware.instance_type}, {"region", type.region}});
  record.set_unless_empty("availability_zones", type.zones)
      .set_unless_empty("vcpus", hardware.vcpus)
      .set_unless_empty("physical_cores", hardware.cores)
      .set_unless_empty("threads_per_core", hardware.threads_per_core)
      .set_unless_empty("memory_mib", hardware.memory_mib)
      .set_unless_empty("architecture", main_architecture(hardware))
      .set_unless_empty("instance_family", client::family_of(hardware.instance_type))
      .set_unless_empty("gpus", gpus.count)
      .set_unless_empty("gpu_memory_mib", gpus.memory_mib * std::max(gpus.count, 1))
      .set_unless_empty("gpu_memory_per_gpu_mib", gpus.memory_mib)
      .set_unless_empty("gpu_partition_size", gpus.partition_size)
      .set_unless_empty("logical_gpus", gpus.logical_count)
      .set_unless_empty("gpu_model", gpus.model)
      .set_unless_empty("gpu_manufacturer", gpus.manufacturer)
      .set_unless_empty("on_demand_price", on_demand_price)
      .set_unless_empty("nested_virtualization", hardware.nested_virtualization)
      .set_unless_empty("accelerators", any.count)
      .set_unless_empty("accelerator_model", any.model);
  return record;
}

Json with_caveats(Json record, const std::vector<client::Caveat>& caveats) {
  Json::Array kinds;
  Json::Array remarks;
  for (const client::Caveat& caveat : caveats) {
    kinds.emplace_back(to_string(caveat.kind));
    remarks.emplace_back(caveat.text);
  }
  record.set_unless_empty("caveats", std::move(kinds)).set_unless_empty("remarks", std::move(remarks));
  return record;
}

json::Object with_caveats(json::Object record, const std::vector<client::Caveat>& caveats) {
  return with_caveats(Json(json::Value(std::move(record))), caveats).value().as_object();
}

bool has_caveat(const Json& record, client::Caveat::Kind kind) {
  return std::ranges::count(record["caveats"].items(), Json(to_string(kind))) > 0;
}

std::string describe_accelerators(const client::Hardware& hardware) {
  if (!hardware.accelerators) return "";
  const client::Accelerators& devices = *hardware.accelerators;
  if (devices.count > 0) return fmt::format("{} x {}", devices.count, devices.model);
  if (devices.partition_size > 0)
    return fmt::format("1/{:.0f} of {}", 1 / devices.partition_size, devices.model);
  return "part of " + devices.model;
}

}  // namespace berth::cli
