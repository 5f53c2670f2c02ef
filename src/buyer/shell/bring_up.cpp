#include "buyer/shell/bring_up.h"

#include <algorithm>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "client/api_client.h"
#include "providers/provider.h"

namespace berth::buyer {
namespace {

class MachineStarter {
 public:
  MachineStarter(const client::Client& client, providers::Clock& clock, const BringUpOptions& options)
      : client_(client), clock_(clock), options_(options), deadline_(clock.elapsed() + options.max_wait) {}

  client::Outcome<api::Instance> launch(const Belongings& held, const api::Reservation& booking,
                                        const SshKey& key) {
    for (const api::Instance& machine : held.machines) {
      if (booking.available == 0 && machine.reservation_id == booking.id &&
          (machine.state == State::stopping || machine.state == State::shutting_down))
        BERTH_TRY(settle(machine.id));
    }
    const client::Region region = client_.in(booking.region);
    const client::Launch request{.instance_type = booking.instance_type,
                                 .zone = booking.zone,
                                 .reservation_id = booking.id,
                                 .market_type = booking.form == api::Form::blocks ? "capacity-block" : "",
                                 .image_id = BERTH_TRY(choose_image(region, booking.platform)),
                                 .key_name = BERTH_TRY(ensure_key_pair(region, key)),
                                 .max_sublet_rate = options_.max_sublet_rate};
    const std::string id = BERTH_TRY(launch_once(region, request, held));
    options_.say(fmt::format("Launched {} into {}, with the key {}.", id, booking.id, key.file));
    return await_running(id);
  }

  client::Outcome<api::Instance> resume(api::Instance machine) {
    if (machine.state == State::stopping) machine = BERTH_TRY(settle(machine.id));
    if (machine.state == State::stopped) {
      BERTH_TRY(client::change_instance(client_.in(machine.region), client::InstanceAction::start, machine.id,
                                        false, options_.max_sublet_rate));
      options_.say(fmt::format("Started {}.", machine.id));
    }
    return await_running(machine.id);
  }

 private:
  using State = api::InstanceState;

  client::Outcome<std::string> choose_image(const client::Region& region, const std::string& platform) const {
    if (!options_.image_id.empty()) return options_.image_id;
    const std::vector<std::string> images = BERTH_TRY(client::list_images(region, platform));
    // A fleet that lists no images takes any id.
    if (images.empty()) return std::string("ami-default");
    if (images.size() > 1) {
      options_.say(
          fmt::format("The image is {}. --image-id chooses among {}.", images.front(), join(images, ", ")));
    }
    return images.front();
  }

  // Of the machine that a launch replaces, if any. The launch does not depend on the answer.
  void mention_loss(const std::string& id) const {
    if (id.empty()) return;
    const auto machine = client::ApiClient(client_).call(api::kGetInstance, {}, {id});
    if (const auto loss = machine ? describe_loss(*machine) : std::nullopt) options_.say(*loss);
  }

  // The token follows from the request, so the server gives every run the same machine. If that is one of
  // the past, the next token follows from it in turn.
  client::Outcome<std::string> launch_once(const client::Region& region, client::Launch request,
                                           const Belongings& held) const {
    constexpr int kMostLaunchesInADay = 1000;
    std::string previous;
    for (int tries = 0; tries < kMostLaunchesInADay; ++tries) {
      request.client_token =
          to_hex(crypto::sha256(join({request.reservation_id, request.instance_type, request.zone,
                                      request.image_id, request.key_name + held.user, previous},
                                     "\n")));
      const auto launched = region.run_instances(request);
      if (!launched) mention_loss(previous);
      const client::Instance machine = BERTH_TRY(launched).front();
      const bool is_past = machine.launched.value_or(held.now) < held.now ||
                           std::ranges::count(held.machines, machine.id, &api::Instance::id) > 0;
      if (!is_past) {
        mention_loss(previous);
        return machine.id;
      }
      previous = machine.id;
    }
    return providers::refuse(providers::Refusal::other,
                             "too many machines were launched into it today: use `berth launch`");
  }

  // Until it is running, stopped or terminated. A launch that has failed is not waited for.
  client::Outcome<api::Instance> settle(const std::string& id, bool until_gone = true) {
    using namespace std::chrono_literals;
    const client::ApiClient server(client_);
    std::string said;
    for (std::chrono::milliseconds pause = 100ms;;
         pause = std::min<std::chrono::milliseconds>(pause * 2, 2s)) {
      api::Instance machine = BERTH_TRY(server.call(api::kGetInstance, {}, {id}));
      const bool is_leaving = machine.state == State::stopping || machine.state == State::shutting_down;
      if (machine.state != State::pending && !(is_leaving && until_gone)) return machine;
      const std::string status =
          fmt::format("{} is {}{}.", id, api::name_of(machine.state),
                      machine.waiting_for ? ", and waits for " + *machine.waiting_for : "");
      if (clock_.elapsed() >= deadline_) {
        return client::Failure{client::Failure::Kind::timed_out, "",
                               status + " --max-wait has passed: run this again to go on waiting."};
      }
      if (std::exchange(said, status) != status) options_.say(status);
      clock_.sleep(std::min(pause, deadline_ - clock_.elapsed()), {});
    }
  }

  client::Outcome<api::Instance> await_running(const std::string& id) {
    api::Instance machine = BERTH_TRY(settle(id, false));
    if (machine.state == State::running) return machine;
    return providers::refuse(providers::Refusal::other,
                             fmt::format("{} did not start, and is {}: {}", id, api::name_of(machine.state),
                                         machine.reason.value_or("the server gives no reason")));
  }

  const client::Client& client_;
  providers::Clock& clock_;
  const BringUpOptions& options_;
  std::chrono::milliseconds deadline_;
};

}  // namespace

client::Outcome<api::Instance> bring_up(const client::Client& client, providers::Clock& clock,
                                        const Belongings& held, const Workplace& place,
                                        const BringUpOptions& options) {
  MachineStarter starter(client, clock, options);
  return place.machine != nullptr ? starter.resume(*place.machine)
                                  : starter.launch(held, *place.booking, *place.key);
}

}  // namespace berth::buyer
