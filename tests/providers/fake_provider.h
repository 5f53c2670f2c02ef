#pragma once

#include <algorithm>
#include <deque>
#include <set>

#include "providers/fake_clock.h"
#include "providers/provider.h"

namespace berth::providers {

// A provider in memory, as awkward as AWS: reads lag behind changes, requests and replies get lost, regions
// go down, and a repeated purchase buys again. Set its public members to arrange a scene. It visits regions
// in turn, and is not thread-safe. Calls are named as their methods are.
class FakeProvider : public Provider {
 public:
  static constexpr const char* kAccount = "111122223333";
  static constexpr const char* kType = "p5.48xlarge";

  struct Fault {
    Failure failure;
    bool takes_effect = false;  // the change is made all the same
  };
  static Failure outage() { return {Failure::Kind::unreachable, "", "no connection"}; }
  static Fault lost_request() { return {{Failure::Kind::outcome_unknown, "", "no reply"}, false}; }
  static Fault lost_reply() { return {{Failure::Kind::outcome_unknown, "", "no reply"}, true}; }

  struct Pool {
    std::string region;
    int free = 0;  // for reservations
  };

  explicit FakeProvider(const FakeClock& clock) : clock_(clock) {}

  Capabilities traits{.name = "AWS", .read_lag = 5 * kMinute, .largest_block = 64, .late_end = kHour};
  Duration lag{};  // of reads, in fact
  std::map<std::string, Pool> pools{
      {"east-a", {"east"}}, {"east-b", {"east"}}, {"west-a", {"west"}}};                // by zone
  std::map<std::string, Money> hourly{{"east", {10'000'000}}, {"west", {10'000'000}}};  // by region
  std::vector<std::string> usage_classes{"on-demand", "capacity-block"};
  std::map<std::string, Accelerators> gpus_by_type{{kType, {"NVIDIA", "H100", true, 8}}};
  std::optional<Quota> instance_quota;
  std::map<std::string, SoldTerms> sold;                         // by reservation
  std::vector<BlockOffering> blocks_on_sale;                     // see offer_block()
  std::multimap<std::string, BlockOffering> extensions_on_sale;  // by block
  std::string state_when_bought = "scheduled";
  std::vector<Instance> instances;

  std::map<std::string, Failure> down;              // by region: every call fails
  std::map<std::string, std::deque<Fault>> faults;  // by call: the next ones fail
  // Runs before every call, and again after a change has been made. To crash the caller, throw.
  std::function<void(const std::string& call)> hook;

  std::map<std::string, int> calls;  // how often each was made
  Money charged;                     // for blocks and extensions

  // Puts a block on sale, `days_ahead` from the clock's start. It stays on sale unless purchases are
  // idempotent.
  BlockOffering& offer_block(const std::string& zone, int count, int days_ahead, int days, int dollars) {
    const Time start = FakeClock::kStart + days_ahead * kDay;
    return blocks_on_sale.emplace_back(BlockOffering{.id = fmt::format("cb-{}", ++serial_),
                                                     .instance_type = kType,
                                                     .region = pools.at(zone).region,
                                                     .zone = zone,
                                                     .count = count,
                                                     .hours = days * 24,
                                                     .start = start,
                                                     .end = start + days * kDay,
                                                     .upfront_fee = std::to_string(dollars),
                                                     .upfront_fee_micros = dollars * std::int64_t{1'000'000},
                                                     .currency = "USD"});
  }

  // An active, idle reservation of this account's, for put().
  Reservation make_reservation(const std::string& zone, int count) {
    return {.id = fmt::format("cr-{}", ++serial_),
            .owner_id = kAccount,
            .instance_type = kType,
            .region = pools.at(zone).region,
            .zone = zone,
            .state = "active",
            .platform = kLinux,
            .tenancy = "default",
            .match_criteria = "open",
            .total = count,
            .available = count,
            .size = count,
            .start = clock_.now()};
  }

  // Adds or replaces a reservation. Reads show that after `lag`.
  Reservation put(const Reservation& reservation) {
    versions_.emplace_back(clock_.now() + lag, reservation);
    return truth_[reservation.id] = reservation;
  }

  // The reservations as they really are, by id.
  const std::map<std::string, Reservation>& truth() const { return truth_; }

  const Capabilities& capabilities() const override { return traits; }
  Outcome<std::string> account_id() override { return std::string(kAccount); }
  std::optional<std::string> configured_region() const override { return std::nullopt; }
  Viewpoint viewpoint_at(Time now) const override { return {.now = now}; }

  Outcome<Viewpoint> viewpoint() override {
    BERTH_TRY(read("viewpoint"));
    return Viewpoint{.account_id = kAccount, .now = clock_.now()};
  }

  Outcome<Names> regions() override {
    BERTH_TRY(read("regions"));
    std::set<std::string> names;
    for (const auto& [zone, pool] : pools) names.insert(pool.region);
    return Names(names.begin(), names.end());
  }

  List<RegionStatus> for_each_region(const Names& names, const RegionTask& task) override {
    std::vector<RegionStatus> statuses;
    for (const std::string& name : names.empty() ? BERTH_TRY(regions()) : names) {
      const Outcome<> outcome = task(name);
      statuses.push_back({name, outcome ? std::nullopt : std::optional(outcome.error())});
    }
    return statuses;
  }

  Outcome<std::optional<Hardware>> hardware(const RegionRef& region, const std::string& type) override {
    BERTH_TRY(read("hardware", region.name));
    return gpus_by_type.contains(type) ? std::optional(hardware_of(type)) : std::nullopt;
  }

  Hardware hardware_of(const std::string& type) const {
    return {.instance_type = type,
            .vcpus = 192,
            .usage_classes = usage_classes,
            .accelerators = gpus_by_type.at(type)};
  }

  List<Hardware> accelerated_types(const RegionRef& region) override {
    BERTH_TRY(read("accelerated_types", region.name));
    std::vector<Hardware> types;
    for (const auto& [type, gpus] : gpus_by_type) types.push_back(hardware_of(type));
    return types;
  }

  List<Zone> all_zones(const RegionRef& region) override {
    BERTH_TRY(read("all_zones", region.name));
    std::vector<Zone> found;
    for (const auto& [zone, pool] : pools) {
      if (pool.region == region.name) found.push_back({zone, "id-of-" + zone});
    }
    return found;
  }

  Outcome<Names> zones(const RegionRef& region, const std::string& type) override {
    BERTH_TRY(read("zones", region.name));
    Names names;
    for (const auto& [zone, pool] : pools) {
      if (pool.region == region.name && type == kType) names.push_back(zone);
    }
    return names;
  }

  Outcome<std::map<std::string, Money>> prices(const std::string&) override {
    BERTH_TRY(read("prices"));
    return hourly;
  }

  Result<Money> hourly_rate(const std::string&, const std::string& region, const std::string&) override {
    BERTH_TRY(read("hourly_rate"));
    if (!hourly.contains(region)) return fail("no price is published for {}", region);
    return hourly.at(region);
  }

  Outcome<std::optional<SoldTerms>> sold_terms(const std::string& id) override {
    BERTH_TRY(read("sold_terms"));
    return sold.contains(id) ? std::optional(sold.at(id)) : std::nullopt;
  }

  Outcome<std::optional<Quota>> quota(const RegionRef& region, const Hardware&, Span) override {
    BERTH_TRY(read("quota", region.name));
    return instance_quota;
  }

  List<Allowance> allowances(Time) override { return {}; }
  Outcome<std::optional<Quota>> gpu_quota(const Hardware&, Span) override { return {}; }
  Outcome<std::optional<int>> block_limit() override { return {}; }
  std::string block_quota_risk(const RegionRef&, const std::string&) override { return ""; }

  List<Reservation> reservations(const RegionRef& region, const ReservationFilter& filter) override {
    BERTH_TRY(read("reservations", region.name));
    std::vector<Reservation> found;
    for (const auto& [id, listed] : visible()) {
      if (listed.region == region.name && matches(listed, filter)) found.push_back(listed);
    }
    return found;
  }

  Outcome<Survey<Reservation>> find_reservations(const Names& names,
                                                 const ReservationFilter& filter) override {
    return gather<Reservation>(names, [&](const RegionRef& region) { return reservations(region, filter); });
  }

  Outcome<std::optional<Reservation>> reservation(const RegionRef& region, const std::string& id) override {
    BERTH_TRY(read("reservation", region.name));
    const auto all = visible();
    return all.contains(id) && all.at(id).region == region.name ? std::optional(all.at(id)) : std::nullopt;
  }

  List<Instance> live_instances(const RegionRef& region, const Names&) override {
    BERTH_TRY(read("live_instances", region.name));
    std::vector<Instance> found = instances;
    std::erase_if(found, [&](const Instance& instance) { return instance.region != region.name; });
    return found;
  }

  List<BlockOffering> block_offerings(const RegionRef& region, const BlockSearch& search) override {
    BERTH_TRY(read("block_offerings", region.name));
    std::vector<BlockOffering> found = blocks_on_sale;
    std::erase_if(found, [&](const BlockOffering& o) {
      return o.region != region.name || o.instance_type != search.instance_type || o.count != search.count ||
             o.hours != search.hours || o.start < search.earliest_start.value_or(clock_.now()) ||
             o.end > search.latest_end.value_or(kForever);
    });
    std::ranges::stable_sort(found, {}, &BlockOffering::start);
    return found;
  }

  Outcome<std::optional<std::vector<Money>>> split_fees(const std::string&, const std::string&, int, int,
                                                        Span) override {
    return {};
  }

  List<BlockOffering> extension_offerings(const RegionRef& region, const std::string& id, int hours,
                                          SearchPriority) override {
    BERTH_TRY(read("extension_offerings", region.name));
    std::vector<BlockOffering> found;
    for (const auto& [block, offering] : extensions_on_sale) {
      if (block == id && offering.hours == hours) found.push_back(offering);
    }
    return found;
  }

  List<BlockExtension> extension_history(const RegionRef& region, const std::string& id) override {
    BERTH_TRY(read("extension_history", region.name));
    std::vector<BlockExtension> found;
    for (const auto& [shown_from, extension] : extensions_) {
      if (shown_from <= clock_.now() && extension.reservation_id == id) found.push_back(extension);
    }
    return found;
  }

  Outcome<Reservation> purchase_block(const RegionRef& region, const BlockPurchase& purchase) override {
    return change<Reservation>("purchase_block", region, [&]() -> Outcome<Reservation> {
      const auto offering = std::ranges::find(blocks_on_sale, purchase.offering_id, &BlockOffering::id);
      if (offering == blocks_on_sale.end()) return refuse(Refusal::no_capacity, "the offering is gone");
      if (purchase.dry_run) return {};
      Reservation block = make_reservation(offering->zone, offering->count);
      block.is_block = true;
      block.state = state_when_bought;
      block.total = block.available = 0;
      block.start = offering->start;
      block.end = offering->end;
      block.tags = purchase.tags;
      charged += Money{offering->upfront_fee_micros};
      if (traits.idempotent_purchase) blocks_on_sale.erase(offering);
      return put(block);
    });
  }

  Outcome<BlockExtension> purchase_extension(const RegionRef& region,
                                             const ExtensionPurchase& purchase) override {
    return change<BlockExtension>("purchase_extension", region, [&]() -> Outcome<BlockExtension> {
      for (const auto& [id, offering] : extensions_on_sale) {
        if (offering.id != purchase.offering_id) continue;
        if (purchase.dry_run) return {};
        const BlockExtension made{offering.id,    id,           "payment-succeeded",
                                  offering.start, offering.end, offering.upfront_fee_micros};
        Reservation block = truth_.at(id);
        block.end = offering.end;
        put(block);
        charged += Money{offering.upfront_fee_micros};
        extensions_.emplace_back(clock_.now() + lag, made);
        if (traits.idempotent_purchase) extensions_on_sale.erase(block.id);
        return made;
      }
      return refuse(Refusal::no_capacity, "the offering is gone");
    });
  }

  Outcome<Reservation> create_reservation(const RegionRef& region, const NewReservation& request) override {
    return change<Reservation>("create_reservation", region, [&]() -> Outcome<Reservation> {
      if (request.dry_run) return {};
      if (by_token_.contains(request.client_token)) return truth_.at(by_token_.at(request.client_token));
      BERTH_TRY(take(request.zone, request.count));
      Reservation made = make_reservation(request.zone, request.count);
      made.match_criteria = request.targeted ? "targeted" : "open";
      made.end = request.end;
      made.tags = request.tags;
      if (!request.client_token.empty()) by_token_[request.client_token] = made.id;
      return put(made);
    });
  }

  Outcome<> resize_reservation(const RegionRef& region, const std::string& id, int count) override {
    return change<std::monostate>("resize_reservation", region, [&]() -> Outcome<> {
      Reservation resized = truth_.at(id);
      if (resized.state == "cancelled") return refuse(Refusal::other, id + " is cancelled");
      BERTH_TRY(take(resized.zone, count - resized.total));
      resized.available = std::max(0, resized.available + count - resized.total);
      resized.total = resized.size = count;
      if (count == 0) resized.state = "cancelled";
      put(resized);
      return {};
    });
  }

  List<Instance> run_instances(const RegionRef& region, const Launch& launch) override {
    return change<std::vector<Instance>>("run_instances", region, [&]() -> List<Instance> {
      if (launch.dry_run) return {};
      if (launches_.contains(launch.client_token)) return launches_.at(launch.client_token);
      Reservation target = truth_.at(launch.reservation_id);
      if (target.state != "active") return refuse(Refusal::not_yet_active, target.id + " is not active.");
      if (target.available < launch.count) return refuse(Refusal::no_capacity, target.id + " is full.");
      target.available -= launch.count;
      target.used += launch.count;
      put(target);
      for (int i = 0; i < launch.count; ++i) {
        instances.push_back({.id = fmt::format("i-{}", ++serial_),
                             .instance_type = target.instance_type,
                             .region = target.region,
                             .zone = target.zone,
                             .state = "pending",
                             .reservation_id = target.id});
      }
      const std::vector<Instance> made(instances.end() - launch.count, instances.end());
      if (!launch.client_token.empty()) launches_[launch.client_token] = made;
      return made;
    });
  }

  Outcome<> set_tag(const RegionRef& region, const std::string& id, const std::string& key,
                    const std::optional<std::string>& value) override {
    return change<std::monostate>("set_tag", region, [&] {
      Reservation tagged = truth_.at(id);
      tagged.tags.erase(key);
      if (value) tagged.tags[key] = *value;
      put(tagged);
      return Outcome<>();
    });
  }

 private:
  std::optional<Fault> begin_call(const std::string& call, const std::string& region) {
    ++calls[call];
    if (hook) hook(call);
    if (down.contains(region)) return Fault{down.at(region)};
    std::deque<Fault>& queue = faults[call];
    if (queue.empty()) return std::nullopt;
    Fault fault = queue.front();
    queue.pop_front();
    return fault;
  }

  Outcome<> read(const std::string& call, const std::string& region = "") {
    std::optional<Fault> fault = begin_call(call, region);
    return fault ? Outcome<>(fault->failure) : Outcome<>();
  }

  template <typename T>
  Outcome<T> change(const std::string& call, const RegionRef& region,
                    const std::function<Outcome<T>()>& make) {
    std::optional<Fault> fault = begin_call(call, region.name);
    if (fault && !fault->takes_effect) return fault->failure;
    Outcome<T> outcome = make();
    if (hook) hook(call);
    return fault ? Outcome<T>(fault->failure) : outcome;
  }

  template <typename T>
  Outcome<Survey<T>> gather(const Names& names, const std::function<List<T>(const RegionRef&)>& ask) {
    Survey<T> survey;
    survey.regions = BERTH_TRY(for_each_region(names, [&](const RegionRef& region) -> Outcome<> {
      for (const T& item : BERTH_TRY(ask(region))) survey.items.push_back(item);
      return {};
    }));
    return survey;
  }

  Outcome<> take(const std::string& zone, int count) {
    if (count > pools.at(zone).free) return refuse(Refusal::no_capacity, "there is too little in " + zone);
    pools.at(zone).free -= count;
    return {};
  }

  std::map<std::string, Reservation> visible() const {
    std::map<std::string, Reservation> by_id;
    for (const auto& [shown_from, version] : versions_) {
      if (shown_from <= clock_.now()) by_id[version.id] = version;
    }
    return by_id;
  }

  static bool matches(const Reservation& r, const ReservationFilter& filter) {
    const auto has_key = [&](const std::string& key) { return r.tags.contains(key); };
    return (filter.instance_types.empty() ||
            std::ranges::count(filter.instance_types, r.instance_type) > 0) &&
           (!filter.active_only || r.state == "active") && std::ranges::includes(r.tags, filter.tags) &&
           (filter.tag_keys.empty() || std::ranges::any_of(filter.tag_keys, has_key));
  }

  const FakeClock& clock_;
  int serial_ = 0;
  std::map<std::string, Reservation> truth_;
  std::vector<std::pair<Time, Reservation>> versions_;  // each with the time from which reads show it
  std::vector<std::pair<Time, BlockExtension>> extensions_;
  std::map<std::string, std::string> by_token_;
  std::map<std::string, std::vector<Instance>> launches_;  // by token
};

}  // namespace berth::providers
