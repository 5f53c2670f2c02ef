#include "client/machines.h"

#include <array>

#include "base/crypto/crypto.h"
#include "client/ec2_call.h"

namespace berth::client {

Outcome<std::string> change_instance(const Region& region, InstanceAction action, const std::string& id,
                                     bool dry_run, const std::string& max_sublet_rate) {
  constexpr std::array kActions{"StartInstances", "StopInstances", "TerminateInstances"};
  std::string state;
  BERTH_TRY(Ec2Call(region, kActions.at(static_cast<std::size_t>(action)))
                .text_if_any("InstanceId.1", id)
                .text_if_any("MaxSubletRate", max_sublet_rate)
                .change(Effect::settles, dry_run, [&](aws::XmlNode root) {
                  for (const aws::XmlNode item : root.items("instancesSet"))
                    state = item.child("currentState").text("name");
                  return !state.empty();
                }));
  return state;
}

Outcome<std::vector<KeyPair>> list_key_pairs(const Region& region) {
  Ec2Call call(region, "DescribeKeyPairs");
  call.query().boolean("IncludePublicKey", true);
  return call.read("keySet",
                   [](aws::XmlNode item) { return KeyPair{item.text("keyName"), item.text("publicKey")}; });
}

Outcome<> import_key_pair(const Region& region, const KeyPair& pair) {
  return Ec2Call(region, "ImportKeyPair")
      .text_if_any("KeyName", pair.name)
      .text_if_any("PublicKeyMaterial", crypto::base64_encode(pair.public_key))
      .change(Effect::settles, false, [](aws::XmlNode root) { return !root.text("keyName").empty(); });
}

Outcome<std::vector<std::string>> list_images(const Region& region, const std::string& platform) {
  std::vector<std::string> ids;
  BERTH_TRY(Ec2Call(region, "DescribeImages").read_each("imagesSet", [&](aws::XmlNode item) {
    if (item.text("platformDetails") == platform) ids.push_back(item.text("imageId"));
  }));
  return ids;
}

}  // namespace berth::client
