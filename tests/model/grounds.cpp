#include "model/grounds.h"

#include <algorithm>

#include "base/core/text.h"
#include "ledger/model/names.h"
#include "model/finding.h"
#include "model/slices.h"
#include "model/wishes.h"

namespace berth::model {
namespace {

constexpr std::string_view kAlphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

std::ptrdiff_t characters_in(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return byte < 0x80 || byte >= 0xC0; });
}

}  // namespace

bool Grounds::must(Code code, bool holds) {
  may(code, holds);
  if (holds && !binding_) binding_ = code;
  return holds;
}

void Grounds::may(Code code, bool holds) {
  if (holds) holding_.insert(code);
}

void Grounds::require_heeded(const Answer& answer) const {
  if (answer.refusal) {
    require(holding_.contains(answer.refusal->code), "a refusal was wrongful: {} is not so",
            name_of(answer.refusal->code));
  } else if (binding_) {
    require(false, "a command was granted in spite of {}", name_of(*binding_));
  }
}

bool Grounds::count(std::int64_t count, int most) {
  return must(Code::invalid_value, count < 1 || count > most);
}

void Grounds::name(const std::string& name, std::string_view punctuation) {
  if (count(std::ssize(name), 63)) return;
  const std::string allowed = std::string(kAlphanumerics).append(punctuation);
  must(Code::invalid_value, name.find_first_not_of(allowed) != std::string::npos ||
                                name.find_first_of(kAlphanumerics) != 0 ||
                                name.find_last_of(kAlphanumerics) != name.size() - 1);
}

void Grounds::reason(const std::string& reason) {
  must(Code::invalid_value, characters_in(reason) > 1000);
}

void Grounds::tags(const Tags& tags) {
  must(Code::too_many_tags, tags.size() > 50);
  for (const auto& [key, value] : tags) {
    count(characters_in(key), 128);
    must(Code::invalid_value, characters_in(value) > 256 || to_lower(key).starts_with("aws:"));
  }
}

void Grounds::platform(const std::string& platform, const std::string& tenancy) {
  may(Code::invalid_value, platform != kLinux && platform != "Windows");  // two of EC2's eighteen
  must(Code::invalid_value, tenancy != "default" && tenancy != "dedicated");
}

void Grounds::pod_resources(std::int64_t millicpus, std::int64_t memory_mib) {
  for (const std::int64_t amount : {millicpus, memory_mib})
    must(Code::invalid_value, amount < 0 || amount > 1'000'000'000);
}

bool Grounds::shape(const PodShape& shape) {
  pod_resources(shape.millicpus, shape.memory_mib);
  return count(shape.gpus, 1024);
}

bool Grounds::span(Span span) {
  return must(Code::invalid_value, span.empty() || span.start > scene.now + kReservationHorizon);
}

bool Grounds::length(Span span) {
  return must(Code::invalid_value, is_too_long(scene.fleet.policy, span.length()));
}

bool Grounds::zone(const Caller& caller, const std::string& zone) {
  return must(Code::invalid_value, std::ranges::none_of(scene.fleet.islands, [&](const Island& it) {
                return it.zone == zone && is_in_reach(caller, it.region);
              }));
}

bool Grounds::place(const Caller& caller, const Place& place) {
  const std::string& type = place.instance_type;
  return must(Code::invalid_value,
              !scene.fleet.instance_types.contains(type) && !find_builtin_instance_type(type)) ||
         zone(caller, place.zone) ||
         must(Code::unsupported,
              std::ranges::none_of(scene.fleet.islands, [&](const Island& it) { return place.has(it); }));
}

bool Grounds::node(const std::string& name) {
  return must(Code::not_found, scene.floor_of(name) == nullptr);
}

void Grounds::standing(const std::string& account) {
  must(Code::suspended, is_suspended(account));
}

void Grounds::form(const std::string& account, Form form) {
  standing(account);
  must(Code::unauthorized, !may_buy(account, form));
}

void Grounds::quota(const std::string& account, Quota quota, Span span, int more, int gpus_each) {
  must(Code::quota_exceeded, more > allowed_more(scene, account, quota, gpus_each, span));
}

void Grounds::quota(const std::string& account, Quota quota, Span span, int more,
                    const std::string& instance_type) {
  this->quota(account, quota, span, more, gpus_of(scene.fleet, instance_type));
}

void Grounds::tenancy(const std::string& instance_type, const std::string& tenancy) {
  const auto sells_it_as_a_size = [&](const Island& it) { return Place{"", instance_type}.size_on(it) > 0; };
  must(Code::unsupported,
       tenancy == "dedicated" && std::ranges::any_of(scene.fleet.islands, sells_it_as_a_size));
}

const Reservation* Grounds::visible_reservation(const Caller& caller, const std::string& id) {
  const auto* it = scene.stored.find<Reservation>(id);
  const bool visible = it != nullptr && is_in_reach(caller, it->region) &&
                       (it->account == caller.account || it->shared_with().contains(caller.account));
  return must(Code::reservation_not_found, !visible) ? nullptr : it;
}

const Reservation* Grounds::own_reservation(const Caller& caller, const std::string& id) {
  const Reservation* it = visible_reservation(caller, id);
  return it == nullptr ||
                 must(Code::unauthorized, it->account != caller.account || is_kept_from(caller, it->user))
             ? nullptr
             : it;
}

const Reservation* Grounds::own_live_reservation(const Caller& caller, const std::string& id) {
  const Reservation* it = own_reservation(caller, id);
  return it == nullptr || must(Code::incorrect_state, it->finished()) ? nullptr : it;
}

const Instance* Grounds::own_instance(const Caller& caller, const std::string& id) {
  const auto* it = scene.stored.find<Instance>(id);
  const bool own = it != nullptr && it->role() == Role::machine && it->account == caller.account &&
                   is_in_reach(caller, it->region);
  return must(Code::instance_not_found, !own) || must(Code::unauthorized, is_kept_from(caller, it->user))
             ? nullptr
             : it;
}

bool Grounds::scheduler(const Cluster* cluster, Scheduler wanted) {
  return cluster == nullptr || must(Code::unsupported_operation, cluster->scheduler != wanted);
}

const Cluster* Grounds::usable_cluster(const std::string& account, const std::string& name) {
  const auto* it = known<Cluster>(name);
  if (it == nullptr || (it->account == account && it->scheduler == Scheduler::kubernetes)) return it;
  const auto is_theirs = [&](const auto& grant) { return grant.second == account; };
  return must(Code::not_found, std::ranges::none_of(it->grants, is_theirs)) ? nullptr : it;
}

bool Grounds::is_suspended(const std::string& account) const {
  const auto* it = scene.stored.find<Account>(account);
  return it != nullptr && it->suspension;
}

bool Grounds::may_buy(const std::string& account, Form form) const {
  const auto* it = scene.stored.find<Account>(account);
  return it != nullptr && it->forms.contains(form);
}

}  // namespace berth::model
