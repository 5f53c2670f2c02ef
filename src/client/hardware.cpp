#include "client/hardware.h"

#include <algorithm>

#include "base/core/instance_type.h"
#include "client/parallel.h"
#include "client/try.h"

namespace berth::client {
namespace {

constexpr std::size_t kTypesPerCall = 100;
constexpr std::size_t kCallsAtOnce = 4;

// EC2's families that have no accelerator, each between spaces. The list only saves a round trip.
constexpr std::string_view kPlainFamilies =
    " a1 c1 c3 c4 c5 c5a c5ad c5d c5n c6a c6g c6gd c6gn c6i c6id c6in c7a c7g c7gd c7gn c7i c7i-flex c8a"
    " c8g c8gb c8gd c8gn c8i c8i-flex c8id d2 d3 d3en f1 f2 h1 hpc6a hpc6id hpc7a hpc7g hpc8a i2 i3 i3en"
    " i4g i4i i7i i7ie i8g i8ge im4gn is4gen m1 m2 m3 m4 m5 m5a m5ad m5d m5dn m5n m5zn m6a m6g m6gd m6i"
    " m6id m6idn m6in m7a m7g m7gd m7i m7i-flex m8a m8azn m8g m8gb m8gd m8gn m8i m8i-flex m8id mac-m4"
    " mac-m4max mac-m4pro mac1 mac2 mac2-m1ultra mac2-m2 mac2-m2pro r3 r4 r5 r5a r5ad r5b r5d r5dn r5n r6a"
    " r6g r6gd r6i r6id r6idn r6in r7a r7g r7gd r7i r7iz r8a r8g r8gb r8gd r8gn r8i r8i-flex r8id t1 t2 t3"
    " t3a t4g u-3tb1 u-6tb1 u7i-12tb u7i-6tb u7i-8tb u7in-16tb u7in-24tb u7in-32tb vt1 x1 x1e x2gd x2idn"
    " x2iedn x2iezn x8aedz x8g x8i z1d ";

}  // namespace

Outcome<HardwareByType> describe_types(const Region& region, const std::vector<std::string>& names) {
  std::vector<std::vector<std::string>> batches;
  for (const std::string& name : names) {
    if (batches.empty() || batches.back().size() == kTypesPerCall) batches.emplace_back();
    batches.back().push_back(name);
  }
  std::vector<Outcome<std::vector<Hardware>>> replies(batches.size());
  in_parallel(batches.size(), kCallsAtOnce,
              [&](std::size_t i) { replies[i] = region.instance_types({{"instance-type", batches[i]}}); });
  HardwareByType found;
  for (auto& reply : replies) {
    for (const Hardware& hardware : BERTH_TRY(std::move(reply)))
      found.emplace(hardware.instance_type, hardware);
  }
  return found;
}

std::optional<bool> known_to_be_accelerated(std::string_view instance_type) {
  if (find_builtin_instance_type(instance_type) != nullptr) return true;
  if (kPlainFamilies.find(" " + family_of(instance_type) + " ") != std::string_view::npos) return false;
  return std::nullopt;
}

std::string family_of(std::string_view instance_type) {
  return std::string(instance_type.substr(0, instance_type.find('.')));
}

}  // namespace berth::client
