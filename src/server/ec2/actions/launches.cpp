#include <algorithm>

#include "base/core/text.h"
#include "ledger/model/names.h"
#include "server/ec2/action.h"
#include "server/ec2/instance_view.h"
#include "server/ec2/lookup.h"
#include "service/identity/key_pairs.h"

namespace berth::server::ec2 {
namespace {

constexpr std::size_t kLongestName = 255;

struct Launch {
  ledger::RunInstances command;
  ZoneChoice zone;
};

ApiResult<> read_market(const Params& params, Launch& launch) {
  const Params options = params.child("InstanceMarketOptions");
  const auto market = BERTH_TRY(read_choice(options, "MarketType", {"on-demand", "spot", "capacity-block"}));
  launch.command.market = *ledger::parse_name<ledger::Market>(market.value_or("on-demand"));
  const Params spot = options.child("SpotOptions");
  if (spot.empty()) return {};
  if (market != "spot") return refuse(kInvalidCombination, "SpotOptions needs the MarketType 'spot'.");
  BERTH_TRY(read_choice(spot, "SpotInstanceType", {"one-time"}));
  BERTH_TRY(read_choice(spot, "InstanceInterruptionBehavior", {"terminate"}));
  launch.command.max_spot_price = BERTH_TRY(read_price(spot, "MaxPrice"));
  return {};
}

// Terraform sends these even when they ask for nothing.
ApiResult<> refuse_what_cannot_be_honoured(const Params& params) {
  BERTH_TRY(refuse_if_true(params, "Monitoring.Enabled", "there is no CloudWatch here"));
  BERTH_TRY(refuse_if_true(params, "HibernationOptions.Configured", "instances cannot hibernate here"));
  BERTH_TRY(refuse_if_true(params, "EnclaveOptions.Enabled", "there are no enclaves here"));
  if (params.text("Placement.GroupName").value_or("").empty()) return {};
  return refuse(
      "UnsupportedOperation",
      "Placement.GroupName cannot be honoured. To keep instances on one fabric, buy a capacity block.");
}

ApiResult<ledger::LaunchDetails> read_details(const Params& params) {
  ledger::LaunchDetails details{.key_name = params.text("KeyName").value_or(""),
                                .user_data = params.text("UserData").value_or("")};
  details.image_id = BERTH_TRY(params.required_text("ImageId"));
  if (std::max(details.image_id.size(), details.key_name.size()) > kLongestName) {
    return refuse(kInvalidValue, "ImageId and KeyName are limited to {} bytes.", kLongestName);
  }
  BERTH_TRY(check_user_data(details.user_data));
  details.settings = BERTH_TRY(read_launch_settings(params));
  return details;
}

ApiResult<Launch> read_launch(const Params& params) {
  Launch launch;
  ledger::RunInstances& command = launch.command;
  command.instance_type = BERTH_TRY(params.required_text("InstanceType"));
  command.min_count =
      static_cast<int>(BERTH_TRY(params.required_integer("MinCount", 1, ledger::kMaxInstanceCount)));
  command.max_count = static_cast<int>(
      BERTH_TRY(params.required_integer("MaxCount", command.min_count, ledger::kMaxInstanceCount)));
  command.client_token = params.text("ClientToken").value_or("");
  command.details = BERTH_TRY(read_details(params));
  command.protection = BERTH_TRY(read_protection(params));
  command.tags = BERTH_TRY(
      read_tag_specifications(params.list("TagSpecification"),
                              {"instance", "volume", "network-interface", "spot-instances-request"}));

  const ReservationChoice choice = BERTH_TRY(ReservationChoice::read(params));
  command.preference = choice.preference;
  command.target = choice.target;
  command.max_sublet_rate = BERTH_TRY(read_price(params, "MaxSubletRate"));
  const Params placement = params.child("Placement");
  command.tenancy =
      BERTH_TRY(read_choice(placement, "Tenancy", {"default", "dedicated"})).value_or("default");
  launch.zone = BERTH_TRY(ZoneChoice::read(placement));
  BERTH_TRY(read_market(params, launch));
  BERTH_TRY(refuse_what_cannot_be_honoured(params));
  return launch;
}

// Berth's own driver lets people in by their public key or their user data, and in no other way.
bool runs_ssh_driver(const Fleet& fleet) {
  return std::ranges::any_of(fleet.driver.command,
                             [](const std::string& word) { return word.ends_with("/berth-ssh-driver"); });
}

bool expects_logins(const Fleet& fleet) {
  return fleet.policy.block_step < kDay ||
         std::ranges::any_of(
             fleet.islands,
             [](const Island& island) { return !island.addresses.empty() || !island.sizes.empty(); });
}

// A name that was never imported may still mean something to an operator's own driver. So it is refused only
// where it would lock its user out, or where the fleet has addresses, sizes or hours, and so expects people
// to log in with their keys.
ApiResult<> find_public_key(Context& context, ledger::LaunchDetails& details) {
  const Fleet& fleet = context.state().fleet();
  const bool needs_key = runs_ssh_driver(fleet) && details.user_data.empty();
  if (details.key_name.empty()) {
    // Elsewhere the driver fails the launch, with the same reason, and scripts expect that.
    if (!needs_key || !expects_logins(fleet)) return {};
    return refuse("MissingParameter",
                  "Nobody could use this instance: launch it with a KeyName or with UserData.");
  }
  if (auto key = service::find_key_pair(context.work(), context.caller.account, details.key_name)) {
    details.public_key = std::move(key->public_key);
    return {};
  }
  if (!needs_key && !expects_logins(fleet)) return {};
  return refuse("InvalidKeyPair.NotFound", "The key pair {} does not exist. Import its public key first.",
                quote(details.key_name));
}

// Fills in what depends on the fleet and the account.
ApiResult<> complete(Context& context, Launch& launch) {
  ledger::RunInstances& command = launch.command;
  const Fleet& fleet = context.state().fleet();
  command.zone = BERTH_TRY(launch.zone.resolve(fleet, context.caller.region));
  command.platform = BERTH_TRY(platform_of_image(fleet, command.details.image_id));
  BERTH_TRY(check_target_not_history(context, command.target));
  return find_public_key(context, command.details);
}

ApiResult<Step> run_instances(const Params& params) {
  Launch launch = BERTH_TRY(read_launch(params));
  return [launch = std::move(launch)](Context& context) mutable -> ApiResult<> {
    BERTH_TRY(complete(context, launch));
    const std::vector<ledger::Instance> instances = BERTH_TRY(context.execute(std::move(launch.command)));
    open_batch(context.xml, instances.front());
    const LaunchSettings settings = LaunchSettings::of(instances.front());
    const std::string architecture = architecture_of(context.state().fleet(), instances.front());
    for (const ledger::Instance& instance : instances)
      write_instance(context.xml, as_shown(context.state(), instance), settings, architecture);
    context.xml.close();
    return {};
  };
}

}  // namespace

Actions launch_actions() {
  return {{"RunInstances", Permission::member, Effect::changes_with_token, run_instances}};
}

}  // namespace berth::server::ec2
