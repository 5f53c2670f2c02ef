#include "cli/output/ec2_json.h"

#include <algorithm>
#include <cmath>

#include "base/core/time.h"
#include "cli/output/output.h"
#include "client/hardware.h"

namespace berth::cli {
namespace {

json::Array tag_list(const client::Tags& tags) {
  json::Array pairs;
  for (const auto& [key, value] : tags) pairs.emplace_back(fmt::format("{}={}", key, value));
  return pairs;
}

std::string main_architecture(const client::Hardware& hardware) {
  const auto found =
      std::ranges::find_if(hardware.architectures, [](const std::string& name) { return name != "i386"; });
  return found == hardware.architectures.end() ? "" : *found;
}

// EC2 says that a Trainium2 chip has 512 GiB. It has 96.
std::int64_t device_memory_mib(const client::Accelerators& devices) {
  constexpr std::int64_t kGib = 1024;
  return devices.model == "Trainium2" && devices.memory_mib == 512 * kGib ? 96 * kGib : devices.memory_mib;
}

// The number on the box, which for some devices counts GiB and for others GB: EC2 gives 81920 MiB for an
// H100 of "80 GB", 22888 for an L4 of 24, and 16000 for an AI100 of 16.
std::int64_t memory_as_sold(std::int64_t mib) {
  constexpr double kMibInGb = 1e9 / (1 << 20);
  if (mib % 1024 == 0) return mib / 1024;
  if (mib % 1000 == 0) return mib / 1000;
  const double gb = std::round(static_cast<double>(mib) / kMibInGb);
  return std::abs(gb * kMibInGb - static_cast<double>(mib)) < 1 ? std::llround(gb) : mib / 1024;
}

}  // namespace

json::Object fields_of(
    std::initializer_list<std::pair<boost::json::string_view, boost::json::value_ref>> fields) {
  json::Object record;
  for (const auto& field : json::Object(fields)) {
    if (!field.value().is_null()) record.insert(field);
  }
  return record;
}

std::string time_text(std::optional<Time> time) {
  return time ? format_time(*time) : "";
}

json::Object reservation_json(const client::Reservation& reservation, const client::Usability* usability) {
  const client::Reservation& r = reservation;
  json::Object record =
      fields_of({{"reservation_id", r.id},
                 {"instance_type", r.instance_type},
                 {"region", r.region},
                 {"availability_zone", r.zone},
                 {"total_capacity", r.total},
                 {"available_capacity", usability != nullptr ? usability->free : r.available},
                 {"used_capacity", r.used},
                 {"state", r.state},
                 {"tenancy", r.tenancy},
                 {"ebs_optimized", r.ebs_optimized},
                 {"end_date", unless_empty(time_text(r.end))},
                 {"platform", r.platform},
                 {"tags", unless_empty(tag_list(r.tags))},
                 {"reservation_type", r.is_block ? "capacity-block" : "default"},
                 {"match_criteria", r.match_criteria},
                 {"owner_id", r.owner_id},
                 {"start_date", unless_empty(time_text(r.start))},
                 {"requested_capacity", r.size == r.total ? json::Value() : json::Value(r.size)}});
  return usability != nullptr ? with_caveats(std::move(record), usability->caveats) : record;
}

json::Object owned_block_json(const client::Reservation& block, const client::Usability& usability) {
  const Duration length = block.start && block.end ? *block.end - *block.start : Duration();
  return with_caveats(fields_of({{"capacity_block_id", block.id},
                                 {"instance_type", block.instance_type},
                                 {"instance_count", block.size},
                                 {"availability_zone", block.zone},
                                 {"start_date", time_text(block.start)},
                                 {"end_date", time_text(block.end)},
                                 {"duration_hours", length / kHour},
                                 {"state", block.state},
                                 // truffle's placeholders, kept for its scripts: EC2 reports neither.
                                 {"reservation_fee", 0},
                                 {"ultra_cluster_placement", true},
                                 {"tags", unless_empty(tag_list(block.tags))},
                                 {"region", block.region},
                                 {"used_capacity", block.used}}),
                      usability.caveats);
}

json::Object offering_json(const client::BlockOffering& offering) {
  const std::string unusual_zone = offering.zone_type == "availability-zone" ? "" : offering.zone_type;
  return with_caveats(fields_of({{"offering_id", offering.id},
                                 {"instance_type", offering.instance_type},
                                 {"instance_count", offering.count},
                                 {"availability_zone", offering.zone},
                                 {"region", offering.region},
                                 {"start_date", format_time(offering.start)},
                                 {"end_date", format_time(offering.end)},
                                 {"duration_hours", offering.hours},
                                 {"upfront_fee", offering.upfront_fee},
                                 {"currency_code", offering.currency},
                                 {"tenancy", unless_empty(offering.tenancy)},
                                 {"zone_type", unless_empty(unusual_zone)},
                                 {"ultraserver_type", unless_empty(offering.ultraserver_type)},
                                 {"ultraserver_count", unless_empty(offering.ultraserver_count)}}),
                      client::caveats_of(offering));
}

json::Object instance_json(const client::Instance& instance) {
  return {{"instance_id", instance.id},
          {"instance_type", instance.instance_type},
          {"region", instance.region},
          {"availability_zone", instance.zone},
          {"state", instance.state},
          {"private_dns_name", instance.private_dns_name},
          {"reservation_id", instance.reservation_id}};
}

json::Object type_json(const client::TypeInRegion& type, double on_demand_price) {
  const client::Hardware& hardware = type.hardware;
  const client::Accelerators any = hardware.accelerators.value_or(client::Accelerators());
  const client::Accelerators gpus = any.is_gpu ? any : client::Accelerators();
  const std::int64_t mib = device_memory_mib(any);
  const double gib = std::round(static_cast<double>(mib) / 1024 * 10) / 10;
  return fields_of({{"instance_type", hardware.instance_type},
                    {"region", type.region},
                    {"availability_zones", unless_empty(json::Array(type.zones.begin(), type.zones.end()))},
                    {"vcpus", unless_empty(hardware.vcpus)},
                    {"physical_cores", unless_empty(hardware.cores)},
                    {"threads_per_core", unless_empty(hardware.threads_per_core)},
                    {"memory_mib", unless_empty(hardware.memory_mib)},
                    {"architecture", unless_empty(main_architecture(hardware))},
                    {"instance_family", unless_empty(client::family_of(hardware.instance_type))},
                    {"gpus", unless_empty(gpus.count)},
                    {"gpu_memory_mib", unless_empty(gpus.memory_mib * std::max(gpus.count, 1))},
                    {"gpu_memory_per_gpu_mib", unless_empty(gpus.memory_mib)},
                    {"gpu_partition_size", unless_empty(gpus.partition_size)},
                    {"logical_gpus", unless_empty(gpus.logical_count)},
                    {"gpu_model", unless_empty(gpus.model)},
                    {"gpu_manufacturer", unless_empty(gpus.manufacturer)},
                    {"on_demand_price", unless_empty(on_demand_price)},
                    {"nested_virtualization", unless_empty(hardware.nested_virtualization)},
                    {"accelerators", unless_empty(any.count)},
                    {"accelerator_model", unless_empty(any.model)},
                    {"accelerator_count", unless_empty(any.count)},
                    {"accelerator_manufacturer", unless_empty(any.manufacturer)},
                    {"accelerator_memory_mib", unless_empty(mib)},
                    {"accelerator_memory_gb", unless_empty(memory_as_sold(mib))},
                    {"accelerator_memory_gib", unless_empty(gib)}});
}

json::Object with_caveats(json::Object record, const std::vector<client::Caveat>& caveats) {
  if (caveats.empty()) return record;
  json::Array kinds;
  json::Array remarks;
  for (const client::Caveat& caveat : caveats) {
    kinds.emplace_back(to_string(caveat.kind));
    remarks.emplace_back(caveat.text);
  }
  record["caveats"] = std::move(kinds);
  record["remarks"] = std::move(remarks);
  return record;
}

std::string describe_fee(const client::BlockOffering& offering) {
  if (offering.upfront_fee_micros == 0) return "free";
  return offering.currency == "USD" ? dollars(Money{offering.upfront_fee_micros})
                                    : offering.upfront_fee + " " + offering.currency;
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
