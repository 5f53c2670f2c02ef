#include "client/ultraserver.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <vector>

#include "base/core/text.h"
#include "client/hardware.h"

namespace berth::client {
namespace {

// EC2 calls a GB200's GPUs B200. They go by the rack's name here, so that nobody who asks for B200s is sold
// a rack with Arm processors.
constexpr auto kUltraServers = std::to_array<UltraServer>({
    {"u-p6e-gb200x72", "p6e-gb200.36xlarge", 18, 72, "NVIDIA", "GB200"},
    {"u-p6e-gb200x36", "p6e-gb200.36xlarge", 9, 36, "NVIDIA", "GB200"},
    {"u-trn2x64", "trn2u.48xlarge", 4, 64, "AWS", "Trainium2"},
});

}  // namespace

Hardware UltraServer::hardware() const {
  return {.instance_type = std::string(type),
          .usage_classes = {"capacity-block"},
          .accelerators = Accelerators{.manufacturer = std::string(manufacturer),
                                       .model = std::string(model),
                                       .is_gpu = manufacturer == "NVIDIA",
                                       .count = accelerators}};
}

std::span<const UltraServer> known_ultraservers() {
  return kUltraServers;
}

const UltraServer* find_ultraserver(std::string_view type) {
  const auto* found = std::ranges::find(kUltraServers, type, &UltraServer::type);
  return found == kUltraServers.end() ? nullptr : found;
}

Reservation counted_as(std::string_view type, Reservation reservation) {
  const UltraServer* rack = find_ultraserver(type);
  if (rack == nullptr || reservation.instance_type != rack->member || reservation.size != rack->instances)
    return reservation;
  reservation.instance_type = type;
  reservation.size = 1;
  reservation.total = std::min(reservation.total, 1);
  reservation.used = std::min(reservation.used, 1);
  reservation.available /= rack->instances;
  return reservation;
}

BlockOffering counted_as(std::string_view type, BlockOffering extension) {
  const UltraServer* rack = find_ultraserver(type);
  if (rack == nullptr || extension.instance_type != rack->member || extension.count != rack->instances)
    return extension;
  extension.instance_type = extension.ultraserver_type = type;
  extension.count = extension.ultraserver_count = 1;
  return extension;
}

// Instances with terabytes of memory have names like u-6tb1.metal.
bool names_ultraserver(std::string_view type) {
  return type.starts_with("u-p") || type.starts_with("u-trn");
}

bool is_ultraserver_type(std::string_view type) {
  const std::string family = family_of(type);
  return names_ultraserver(type) || family.starts_with("p6e-") ||
         (family.starts_with("trn") && family.ends_with('u'));
}

std::string ultraserver_advice(std::string_view type) {
  for (const UltraServer& rack : kUltraServers) {
    // An account that has not opted in to a Local Zone may not be shown the types that are only there.
    if (to_lower(type) == to_lower(rack.model))
      return fmt::format("To search for UltraServers that EC2 does not list, give --instance-type {}",
                         rack.type);
  }
  if (!is_ultraserver_type(type) || find_ultraserver(type) != nullptr) return "";
  std::vector<std::string> known;
  std::vector<std::string> holders;
  for (const UltraServer& rack : kUltraServers) {
    known.emplace_back(rack.type);
    if (rack.member == type) holders.push_back(fmt::format("{} ({} instances)", rack.type, rack.instances));
  }
  if (names_ultraserver(type)) {
    return fmt::format(
        "Berth plans with the UltraServers {}; `berth capacity-blocks` and `berth buy` take newer ones too",
        join(known, ", "));
  }
  return fmt::format(
      "AWS sells {} only as whole UltraServers: give {} as --instance-type, and count UltraServers", type,
      holders.empty() ? "an UltraServer's type" : join(holders, " or "));
}

}  // namespace berth::client
