#include "client/ultraserver.h"

#include <fmt/format.h>

namespace berth::client {

bool is_ultraserver_type(std::string_view instance_type) {
  const std::string_view family = instance_type.substr(0, instance_type.find('.'));
  return family.starts_with("p6e-") || (family.starts_with("trn") && family.ends_with('u')) ||
         family.starts_with("u-p") || family.starts_with("u-trn");
}

std::string ultraserver_advice(std::string_view instance_type) {
  return fmt::format(
      "AWS sells {} only as whole UltraServers, which Berth does not search for or buy: see "
      "`aws ec2 describe-capacity-block-offerings --ultraserver-type`",
      instance_type);
}

Duration drain_of(bool is_ultraserver, const Viewpoint& viewpoint) {
  return viewpoint.terminate_before.value_or(is_ultraserver ? kHour : 30 * kMinute);
}

}  // namespace berth::client
