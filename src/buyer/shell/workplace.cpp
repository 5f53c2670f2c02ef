#include "buyer/shell/workplace.h"

#include <algorithm>
#include <set>

#include "api/session.h"
#include "base/core/text.h"
#include "client/api_client.h"

namespace berth::buyer {
namespace {

bool holds_a_node(const api::Instance& machine) {
  return machine.state == api::InstanceState::pending || machine.state == api::InstanceState::running;
}

// Slots that are neither handed to a cluster nor taken by a machine that is staying.
int room_in(const api::Reservation& booking, const Belongings& held) {
  int room = booking.count;
  for (const api::Association& association : booking.associations) room -= association.count;
  for (const api::Instance& machine : held.machines)
    room -= holds_a_node(machine) && machine.reservation_id == booking.id ? 1 : 0;
  return room;
}

}  // namespace

client::Outcome<Belongings> Belongings::read(const client::Client& client) {
  const client::ApiClient server(client);
  const api::Whoami caller = BERTH_TRY(server.call(api::kWhoami));
  Belongings held{caller.account_id, caller.time};
  const bool is_accounts_key =
      caller.role == api::Role::admin && caller.origin == api::name_of(api::UserOrigin::key);
  held.is_viewer = caller.role == api::Role::viewer;
  held.oversees = caller.operator_ || caller.auditor;
  if (!is_accounts_key && !held.is_viewer) held.user = caller.user.value_or("");
  held.bookings = BERTH_TRY(server.list(api::kListReservations));
  held.machines = BERTH_TRY(server.list(api::kListInstances));
  std::erase_if(held.bookings, [](const api::Reservation& booking) {
    return booking.state != api::State::scheduled && booking.state != api::State::active;
  });
  std::ranges::stable_sort(held.bookings, {}, &api::Reservation::start);
  return held;
}

bool is_ended(const api::Instance& machine) {
  return machine.state == api::InstanceState::shutting_down ||
         machine.state == api::InstanceState::terminated;
}

std::string booking_of(const api::Instance& machine) {
  return machine.reservation_id.value_or(holds_a_node(machine) ? ""
                                                               : machine.target_reservation_id.value_or(""));
}

std::optional<std::string> describe_loss(const api::Instance& machine) {
  const std::string reason = machine.reason.value_or("");
  if (!is_ended(machine) || !reason.starts_with("Its node failed")) return std::nullopt;
  return fmt::format("{} is gone. {}{}", machine.id, reason, reason.ends_with('.') ? "" : ".");
}

std::optional<std::string> describe_stranding(const api::Instance& machine, const Belongings& held) {
  const std::string id = booking_of(machine);
  if (machine.state != api::InstanceState::stopped || id.empty()) return std::nullopt;
  const auto booking = std::ranges::find(held.bookings, id, &api::Reservation::id);
  const bool is_over = booking == held.bookings.end();
  if (!is_over && booking->instance_type == machine.instance_type) return std::nullopt;
  return fmt::format(
      "{0} cannot start, since its booking {1} {2}. `berth terminate {0}` removes it. "
      "For a new machine, run {3}`berth ssh`.",
      machine.id, id, is_over ? "is over" : "has been resized", is_over ? "`berth book` and then " : "");
}

std::optional<std::string> describe_batch_use(const api::Reservation& booking) {
  int handed = 0;
  for (const api::Association& association : booking.associations) handed += association.count;
  const auto slurm = std::ranges::find_if(booking.associations,
                                          [](const api::Association& it) { return it.sbatch.has_value(); });
  if (handed < booking.count || slurm == booking.associations.end()) return std::nullopt;
  return fmt::format(
      "{0} is in the Slurm cluster {1}, and has no node for a machine. Submit a job to it with `{2}`, or "
      "take its nodes back with `berth cluster dissociate {0} {1}`.",
      booking.id, slurm->cluster, slurm->sbatch.value());
}

client::Outcome<WorkplaceFinder> WorkplaceFinder::open(const client::Client& client, const Belongings& held,
                                                       const std::vector<SshKey>& keys, TimeZone zone,
                                                       std::string options) {
  WorkplaceFinder finder(held, keys.front(), std::move(zone), std::move(options));
  std::set<std::string> regions;
  for (const api::Instance& machine : held.machines) {
    if (!is_ended(machine)) regions.insert(machine.region);
  }
  for (const std::string& name : regions) {
    const client::Region region = client.in(name);
    const std::vector<client::KeyPair> pairs = BERTH_TRY(client::list_key_pairs(region));
    const client::Filters not_ended{{"instance-state-name", {"pending", "running", "stopping", "stopped"}}};
    for (const client::Instance& instance : BERTH_TRY(region.instances(not_ended))) {
      const auto pair = std::ranges::find(pairs, instance.key_name, &client::KeyPair::name);
      const auto mine = std::ranges::find_if(keys, [&](const SshKey& key) {
        return pair == pairs.end() ? key.default_name() == instance.key_name : key.matches(*pair);
      });
      finder.locks_[instance.id] = {instance.key_name, mine == keys.end() ? nullptr : &*mine,
                                    mine == keys.end() && pair != pairs.end()};
    }
  }
  return finder;
}

WorkplaceFinder::Lock WorkplaceFinder::lock_of(const api::Instance& machine) const {
  const auto found = locks_.find(machine.id);
  return found == locks_.end() ? Lock() : found->second;
}

// The user's own that run, or if there are none, those that are stopped. Null asks for those in no booking.
std::vector<Workplace> WorkplaceFinder::machines_in(const api::Reservation* booking) const {
  std::vector<Workplace> running;
  std::vector<Workplace> stopped;
  for (const api::Instance& machine : held_->machines) {
    const SshKey* key = lock_of(machine).mine;
    if (key == nullptr || is_ended(machine) || !held_->is_mine(machine)) continue;
    if (booking_of(machine) != (booking != nullptr ? booking->id : "")) continue;
    // One that was stopped before its booking was resized no longer fits it.
    if (booking != nullptr && machine.instance_type != booking->instance_type) continue;
    (holds_a_node(machine) ? running : stopped).push_back({.machine = &machine, .key = key});
  }
  return running.empty() ? stopped : running;
}

Result<Workplace> WorkplaceFinder::named_machine(const api::Instance& machine) const {
  if (is_ended(machine)) {
    return fail("{} is {}{}", machine.id, api::name_of(machine.state),
                machine.reason ? ": " + *machine.reason : "");
  }
  if (const auto stranding = describe_stranding(machine, *held_)) return fail("{}", *stranding);
  const Lock lock = lock_of(machine);
  if (lock.mine == nullptr && !held_->is_mine(machine)) {
    return fail("{} belongs to {}, and was not launched with your key", machine.id,
                machine.user.value_or("the account"));
  }
  if (!lock.is_anothers) return Workplace{.machine = &machine, .key = lock.mine};
  return fail(
      "{0} was launched with the key pair {1}, which is not your key, so it would not let you in. If you "
      "have "
      "that key too, name its file with --identity. `berth terminate {0}` ends the machine and makes room.",
      machine.id, quote(lock.key_name));
}

Result<Workplace> WorkplaceFinder::named_booking(const api::Reservation& booking) const {
  if (booking.form == api::Form::pods)
    return fail("{} holds room for pods, and has no machine to log in to", booking.id);
  if (const auto batch = describe_batch_use(booking)) return fail("{}", *batch);
  if (booking.state == api::State::scheduled) {
    const Duration wait = std::chrono::ceil<std::chrono::minutes>(booking.start - held_->now);
    return fail("{} has not begun. It starts at {}, in {}.", booking.id, zone_.format(booking.start),
                format_duration(wait));
  }
  if (const std::vector<Workplace> mine = machines_in(&booking); !mine.empty()) return only_one(mine);
  if (room_in(booking, *held_) > 0) return Workplace{.booking = &booking, .key = best_key_};

  std::vector<Workplace> keyless;
  const api::Instance* anothers = nullptr;
  for (const api::Instance& machine : held_->machines) {
    if (!holds_a_node(machine) || machine.reservation_id != booking.id) continue;
    if (lock_of(machine).is_anothers || !held_->is_mine(machine)) {
      anothers = &machine;
    } else {
      keyless.push_back({.machine = &machine});
    }
  }
  if (!keyless.empty()) return only_one(keyless);
  if (anothers != nullptr && !held_->is_mine(*anothers))
    return fail("{} is full of others' machines. `berth ls --all` shows whose.", booking.id);
  if (anothers != nullptr)
    return fail("{} is full. {}", booking.id, named_machine(*anothers).error().message);
  return fail("{} has no node to launch on: all are handed to a cluster", booking.id);
}

Result<Workplace> WorkplaceFinder::unnamed() const {
  std::vector<Workplace> ready;
  std::vector<const api::Reservation*> not_ready;  // full or still to come, earliest first
  for (const api::Reservation& booking : held_->bookings) {
    if (booking.form == api::Form::blocks && booking.terminate_at.value_or(kForever) <= held_->now) continue;
    const std::vector<Workplace> mine = machines_in(&booking);
    ready.insert(ready.end(), mine.begin(), mine.end());
    if (!mine.empty() || booking.form == api::Form::pods || booking.account_id != held_->account_id) continue;
    if (!held_->is_mine(booking)) continue;
    if (booking.state == api::State::active && room_in(booking, *held_) > 0) {
      ready.push_back({.booking = &booking, .key = best_key_});
    } else {
      not_ready.push_back(&booking);
    }
  }
  const std::vector<Workplace> unbooked = machines_in(nullptr);
  // To start a machine that is in no booking costs money, so that is the last resort.
  if (!unbooked.empty() && (holds_a_node(*unbooked.front().machine) || (ready.empty() && not_ready.empty())))
    ready.insert(ready.end(), unbooked.begin(), unbooked.end());
  // One that has had notice, as when its booking was cancelled, is meant only if there is nothing else.
  const auto is_leaving = [](const Workplace& it) { return it.machine != nullptr && it.machine->noticed; };
  if (!std::ranges::all_of(ready, is_leaving)) std::erase_if(ready, is_leaving);
  if (!ready.empty()) return only_one(ready);
  if (!not_ready.empty()) return named_booking(*not_ready.front());
  for (const api::Reservation& booking : held_->bookings) {
    if (booking.account_id != held_->account_id)
      return fail(
          "you have no booking of your own. To use one that is shared with you, name it: `berth ssh {}{}`",
          booking.id, options_);
  }
  return fail(
      "you have no booking, and no machine that was launched with your key. `berth ls{}` shows what the "
      "account has, and `berth book` books GPUs.",
      held_->user.empty() ? "" : " --all");
}

Result<Workplace> WorkplaceFinder::only_one(const std::vector<Workplace>& candidates) const {
  if (candidates.size() == 1) return candidates.front();
  std::string lines;
  for (const auto& [machine, booking, key] : candidates) {
    if (machine != nullptr) {
      lines += fmt::format("\n  berth ssh {}{}    # {}, {}", machine->id, options_, machine->instance_type,
                           api::name_of(machine->state));
    } else {
      lines +=
          fmt::format("\n  berth ssh {}{}    # launches {}{}", booking->id, options_, booking->instance_type,
                      booking->end ? ", until " + zone_.format(*booking->end) : "");
    }
  }
  return fail("say which one:{}", lines);
}

Result<Workplace> WorkplaceFinder::find(const std::string& id) const {
  if (id.empty()) return unnamed();
  const auto machine = std::ranges::find(held_->machines, id, &api::Instance::id);
  if (machine != held_->machines.end()) return named_machine(*machine);
  const auto booking = std::ranges::find(held_->bookings, id, &api::Reservation::id);
  if (booking != held_->bookings.end()) return named_booking(*booking);
  return fail("you have no booking or machine {}, or it is over. `berth ls` shows what you have.", quote(id));
}

}  // namespace berth::buyer
