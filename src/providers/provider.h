#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/core/money.h"
#include "base/core/time.h"
#include "berth/finder.h"
#include "client/limits.h"
#include "client/states.h"
#include "client/try.h"

// Whoever sells capacity: AWS or a Berth server. Outside the client library, only open() asks which it is.
// Other code has the provider do something, or reads its Capabilities.
namespace berth::providers {

// The library's records, requests and failures are the ones that every provider speaks.
using namespace client;  // NOLINT(google-build-using-namespace)

// Where providers differ, other than in what they answer.
struct Capabilities {
  enum class QuotaScope : std::uint8_t { region, account };

  std::string name;                  // "AWS" or "Berth"; journals store it
  bool idempotent_purchase = false;  // a block's offering sells once, so a purchase may be repeated
  Duration read_lag{};               // how long reads may take to show a change
  QuotaScope quota_scope = QuotaScope::region;
  std::optional<int> largest_block;      // in instances, where one limit holds for all
  Duration late_end{};                   // how long a reservation may run on, and bill, after its end
  bool has_local_zones = false;          // zones are named as AWS's are, and some are priced apart
  bool has_commitments = false;          // a future start needs a commitment, and cancelling it a quote
  bool bills_extras = false;             // disks, traffic and a paid operating system
  bool has_efa = false;                  // its fabric must be asked for at launch
  bool keeps_own_clock = false;          // so this machine's time says nothing about its reservations
  bool dry_run_checks_capacity = false;  // of a purchase or a new reservation; otherwise permission alone
  bool reclaims_nodes = false;  // instances that outlast their reservation may be interrupted or terminated
  // An operator chooses its regions, zones, types and block lengths. Names then imply nothing, and only
  // asking shows what is sold.
  bool operator_sets_catalog = false;
  bool has_json_api = false;  // and with it subscriptions, pod reservations, timetables and named quotas
};

// Names a region. The one that for_each_region() hands out also carries the deadline that its calls share.
struct RegionRef {
  RegionRef(std::string region) : name(std::move(region)) {}  // NOLINT(google-explicit-constructor)
  explicit RegionRef(const Region& region) : name(region.name()), with_deadline(region) {}

  std::string name;
  std::optional<Region> with_deadline;
};

// What is left empty matches everything. A provider may list more than was asked for.
struct ReservationFilter {
  std::vector<std::string> instance_types;
  bool active_only = false;
  Tags tags;                          // it has all of these
  std::vector<std::string> tag_keys;  // and any of these
};

// A limit on what an account may hold.
// What is left of a budget in one of its weeks or months, or under the cap on what the account may owe.
struct Allowance {
  std::string name;  // "the weekly budget of ada that renews at …"
  Span period;
  std::optional<double> gpu_hours;
  std::optional<MoneySum> money;
};

struct Quota {
  int limit = 0;
  int used = 0;
  int per_instance = 1;
  std::string unit;  // "vCPUs", "GPUs" or "instances"

  int instances_left() const { return (limit - used) / per_instance; }

  // Why `count` more instances do not fit, or nothing if they do.
  std::optional<std::string> shortfall(int count) const;
};

// What was fixed when a reservation was sold. The provider's prices and policy may have changed since.
struct SoldTerms {
  struct Lot {
    int count = 0;
    Money idle_rate;
    Money rate;  // while a machine runs in it
  };

  Money highest_rate;     // slots that were added later may have rates of their own
  std::vector<Lot> lots;  // oldest first; empty if every idle slot bills at `highest_rate`
  std::optional<Duration> terminate_before;
  bool can_start_lending = false;
  bool can_give_back = false;  // it is a block that may be changed and cancelled

  // The holder's terms for this account, if it is a guest and the provider has such terms.
  bool has_guest_terms = false;
  Money guest_rate;               // for each slot by the hour, on top of the provider's price
  std::optional<int> guest_room;  // how many more slots its cap allows
};

// How busy the GPUs of a reservation, or of a machine outside any, have been measured to be.
struct Activity {
  std::string id;
  std::string instance_type;
  std::string region;
  std::optional<int> busy_percent;  // nothing unless it was measured just now
  int average_busy_percent = 0;
  std::optional<Time> idle_since;
  std::optional<Time> reclaim_at;  // unless it works first
};

// One account at a provider. Thread-safe. A call that has the name of one in berth/client.h or
// berth/finder.h makes the promises that are written there.
class Provider {
 public:
  template <typename T>
  using List = Outcome<std::vector<T>>;
  using Names = std::vector<std::string>;
  using RegionTask = std::function<Outcome<>(const RegionRef&)>;

  virtual ~Provider() = default;

  virtual const Capabilities& capabilities() const = 0;
  virtual Outcome<std::string> account_id() = 0;
  virtual Outcome<Viewpoint> viewpoint() = 0;
  // Makes no call, so its account_id is empty.
  virtual Viewpoint viewpoint_at(Time now) const = 0;
  virtual Outcome<Names> regions() = 0;
  virtual std::optional<std::string> configured_region() const = 0;
  virtual List<RegionStatus> for_each_region(const Names& regions, const RegionTask& task) = 0;

  // Nothing if the region does not sell the type.
  virtual Outcome<std::optional<Hardware>> hardware(const RegionRef& region, const std::string& type) = 0;
  // Every type of the region's that has an accelerator.
  virtual List<Hardware> accelerated_types(const RegionRef& region) = 0;
  virtual List<Zone> all_zones(const RegionRef& region) = 0;
  // Where a type can be reserved at the region's price, sorted.
  virtual Outcome<Names> zones(const RegionRef& region, const std::string& type) = 0;
  // On demand, for one Linux instance for an hour, by region. An unknown price is missing.
  virtual Outcome<std::map<std::string, Money>> prices(const std::string& type) = 0;
  // The same in one zone, or with none in the region. The error says why it is not known.
  virtual Result<Money> hourly_rate(const std::string& type, const std::string& region,
                                    const std::string& zone) = 0;
  // Nothing where a reservation follows the provider's present prices and policy.
  virtual Outcome<std::optional<SoldTerms>> sold_terms(const std::string& reservation_id) = 0;

  // The tightest on capacity that is reserved for the span. Nothing if there is no limit.
  virtual Outcome<std::optional<Quota>> quota(const RegionRef& region, const Hardware& hardware,
                                              Span span) = 0;
  // On GPUs of every form together, with the most that are held at one time in the span.
  virtual Outcome<std::optional<Quota>> gpu_quota(const Hardware& hardware, Span span) = 0;
  // Each that the caller must keep within, from now until then.
  virtual List<Allowance> allowances(Time until) = 0;
  // How many instances may be in blocks on one date, if there is a limit.
  virtual Outcome<std::optional<int>> block_limit() = 0;
  // What is amiss with the quota for blocks of a type; empty if nothing is known to be.
  virtual std::string block_quota_risk(const RegionRef& region, const std::string& type) = 0;

  virtual List<Reservation> reservations(const RegionRef& region, const ReservationFilter& filter) = 0;
  virtual Outcome<Survey<Reservation>> find_reservations(const Names& regions,
                                                         const ReservationFilter& filter) = 0;
  virtual Outcome<std::optional<Reservation>> reservation(const RegionRef& region, const std::string& id) = 0;
  // Those that are starting or running, of the types given or else of all.
  virtual List<Instance> live_instances(const RegionRef& region, const Names& types) = 0;
  // Of what is active or running, in every region. Empty where nothing is measured.
  virtual List<Activity> activities() { return {}; }

  virtual List<BlockOffering> block_offerings(const RegionRef& region, const BlockSearch& search) = 0;
  // The fee for each piece of an even split, largest first, or no fees unless all fit. Nothing where the
  // provider cannot say.
  virtual Outcome<std::optional<std::vector<Money>>> split_fees(const std::string& type,
                                                                const std::string& zone, int count,
                                                                int pieces, Span span) = 0;
  virtual List<BlockOffering> extension_offerings(const RegionRef& region, const std::string& id, int hours,
                                                  SearchPriority priority) = 0;
  virtual List<BlockExtension> extension_history(const RegionRef& region, const std::string& id) = 0;

  virtual Outcome<Reservation> purchase_block(const RegionRef& region, const BlockPurchase& purchase) = 0;
  virtual Outcome<BlockExtension> purchase_extension(const RegionRef& region,
                                                     const ExtensionPurchase& purchase) = 0;
  virtual Outcome<Reservation> create_reservation(const RegionRef& region, const NewReservation& request) = 0;
  // A count of 0 cancels it.
  virtual Outcome<> resize_reservation(const RegionRef& region, const std::string& id, int count) = 0;
  virtual List<Instance> run_instances(const RegionRef& region, const Launch& launch) = 0;
  // With no value, removes the tag.
  virtual Outcome<> set_tag(const RegionRef& region, const std::string& id, const std::string& key,
                            const std::optional<std::string>& value) = 0;
};

// Costs one call at most, and none on AWS's own endpoints or once any call has been answered.
Outcome<std::shared_ptr<Provider>> open(const Client& client);

// The causes of failure that callers act on.
enum class Refusal : std::uint8_t {
  none,  // the provider did not itself turn the request down
  no_capacity,
  token_reused,    // the client token was used for another request, which may have been carried out
  not_yet_active,  // a block that is listed as active, and takes launches a little later
  malformed_id,
  invalid_value,
  other,
};
Refusal refusal_of(const Failure& failure);

// A failure for which refusal_of() gives `cause`.
Failure refuse(Refusal cause, std::string message);

// Says that a paid operating system is billed beside a block's fee, where `bills_extras`.
std::string system_charge(const std::string& platform);

}  // namespace berth::providers
