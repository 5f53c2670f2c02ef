#include "buyer/launch/launch.h"

#include "base/core/text.h"

namespace berth::buyer {
namespace {

using client::Failure;
using client::Outcome;
using providers::Refusal;

// A wait of days should not end in a missing permission.
Outcome<> check_permission(providers::Provider& provider, const std::string& region, client::Launch launch) {
  launch.dry_run = true;
  launch.client_token.clear();
  const auto trial = provider.run_instances(region, launch);
  using enum Failure::Kind;
  if (trial || (trial.error().kind != denied && trial.error().kind != outcome_unknown)) return {};
  return Failure{denied, trial.error().code, trial.error().message};
}

// Polls until the reservation is active with `slots` free.
Outcome<> await_room(providers::Provider& provider, providers::Clock& clock, LaunchTarget& target, int slots,
                     const WaitOptions& options) {
  const std::string id = target.reservation.id;
  std::string last_trouble;
  while (!target.is_over() && options.wait && clock.elapsed() < options.deadline) {
    clock.sleep(std::min(options.poll, options.deadline - clock.elapsed()), {});
    const auto seen = provider.reservation(target.reservation.region, id);
    const std::string trouble = !seen ? seen.error().message : !*seen ? id + " is no longer listed" : "";
    if (!trouble.empty() && trouble != last_trouble) options.on_failed_poll(trouble);
    last_trouble = trouble;
    if (!trouble.empty()) continue;
    target.reservation = **seen;
    // A provider with a clock of its own refuses for itself once a block is closing.
    if (!provider.capabilities().keeps_own_clock) target.viewpoint.now = clock.now();
    if (target.takes_launches() && target.reservation.available >= slots) return {};
  }
  const std::string outcome = "nothing was launched: ";
  if (!last_trouble.empty())
    return Failure{Failure::Kind::unreachable, "", outcome + "the last look failed: " + last_trouble};
  return refuse(Refusal::no_capacity, outcome + (target.takes_launches() ? id + " did not have room in time"
                                                                         : target.describe_obstacle()));
}

}  // namespace

std::string LaunchTarget::describe_obstacle() const {
  std::string obstacle = reservation.id + " " + usability().launch_obstacle;
  if (!client::is_coming(usability().phase) || !reservation.start) return obstacle;
  const bool late = *reservation.start <= viewpoint.now;
  return obstacle + (late ? ", and was to start at " : ", and starts at ") + format_time(*reservation.start);
}

Result<> LaunchTarget::aim(client::Launch& launch) const {
  launch.instance_type = reservation.instance_type;
  launch.zone = reservation.zone;
  launch.reservation_id = reservation.id;
  launch.placement_group = reservation.placement_group;
  launch.market_type = usability().market_type;
  if (reservation.tenancy != "default") launch.tenancy = reservation.tenancy;
  // The zone's default subnet is in the region, where the reservation is not.
  if (!reservation.outpost_arn.empty() && launch.subnet_id.empty() && launch.launch_template.empty())
    return fail("{} is on an Outpost: name one of its subnets with --subnet-id", reservation.id);
  return {};
}

Outcome<std::vector<client::Instance>> launch_when_ready(providers::Provider& provider,
                                                         providers::Clock& clock, LaunchTarget target,
                                                         const client::Launch& launch,
                                                         const WaitOptions& options) {
  const std::string region = target.reservation.region;
  const bool waits = options.wait && !launch.dry_run;
  if (waits && !target.takes_launches()) {
    BERTH_TRY(check_permission(provider, region, launch));
    options.on_wait(target.describe_obstacle() + ".");
    BERTH_TRY(await_room(provider, clock, target, 0, options));
  }
  // It tries before it looks for room, since what fills the reservation may be this very launch, repeated.
  auto instances = provider.run_instances(region, launch);
  for (bool first = true; !instances && waits; first = false) {
    const Refusal refusal = providers::refusal_of(instances.error());
    if (refusal != Refusal::no_capacity && refusal != Refusal::not_yet_active) break;
    if (first) options.on_wait(instances.error().message);
    BERTH_TRY(
        await_room(provider, clock, target, refusal == Refusal::no_capacity ? launch.count : 0, options));
    instances = provider.run_instances(region, launch);
  }
  const int free = target.usability().free;
  if (instances && launch.dry_run && !options.wait && free < launch.count)
    return refuse(Refusal::no_capacity, launch.reservation_id + " has " + count_of(free, "slot") + " free");
  return instances;
}

}  // namespace berth::buyer
