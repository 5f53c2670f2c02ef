#include "buyer/finder/blocks.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <tuple>

#include "base/core/instance_type.h"
#include "base/core/text.h"
#include "client/ultraserver.h"

namespace berth::buyer {
namespace {

using client::BlockOffering;
using client::BlockSearch;
using client::Failure;
using client::Outcome;
using client::RegionStatus;
using providers::Provider;
using providers::RegionRef;

BlockSearch search_for(const BlockRequest& request, const Shape& shape) {
  return {shape.hardware.instance_type, shape.count, request.hours, request.earliest_start,
          request.latest_end};
}

bool is_in_zones(const BlockRequest& request, const BlockOffering& offering) {
  return request.zones.empty() || std::ranges::count(request.zones, offering.zone) > 0;
}

// A count of instances can be searched for without a description of its type, which only a price needs.
Outcome<std::vector<Shape>> named_shapes(Provider& provider, const RegionRef& region,
                                         const BlockRequest& request) {
  std::vector<Shape> shapes;
  for (const std::string& type : request.wanted.instance_types) {
    Shape& shape = shapes.emplace_back(Shape{{.instance_type = type}, request.wanted.count});
    const auto hardware = provider.hardware(region, type);
    if (hardware && *hardware) {
      shape.hardware = **hardware;
    } else if (const InstanceType* builtin = find_builtin_instance_type(type)) {
      shape.hardware.accelerators = {.count = builtin->accelerator.count};
    } else if (!hardware && request.max_price) {
      return hardware.error();
    }
  }
  return shapes;
}

class BlockSurvey {
 public:
  BlockSurvey(Provider& provider, const BlockRequest& request, Time now) : provider_(provider), now_(now) {
    found_.request = request;
  }

  Outcome<FoundBlocks> run() && {
    if (request().wanted.gpus > 0)
      sold_ = BERTH_TRY(find_shapes(provider_, request().regions, request().wanted));
    found_.regions = BERTH_TRY(provider_.for_each_region(
        request().regions, [this](const RegionRef& region) { return search_in(region); }));
    keep_what_was_asked_for();
    client::sort_by_fee(found_.items);
    std::ranges::sort(found_.coverage, {},
                      [](const client::Coverage& it) { return std::tie(it.region, it.instance_type); });
    explain_what_is_never_sold();
    found_.other_sizes = sold_.other_sizes;
    return std::move(found_);
  }

 private:
  const BlockRequest& request() const { return found_.request; }

  // Why a type that was asked for in GPUs is not worth a search. Empty if it is.
  std::string why_not(const Shape& shape) const {
    const std::string& type = shape.hardware.instance_type;
    if (request().wanted.gpus == 0 || provider_.capabilities().operator_sets_catalog) return "";
    if (std::ranges::count(shape.hardware.usage_classes, "capacity-block") == 0)
      return fmt::format("AWS does not sell {} in blocks", type);
    if (shape.count <= provider_.capabilities().largest_block.value_or(shape.count)) return "";
    return fmt::format("{} x {} are more than one block holds; `berth plan` can split them", shape.count,
                       type);
  }

  client::BlockWanted wanted_of(const Shape& shape) const {
    const std::int64_t gpu_seconds = shape.gpus() * (request().hours * kHour).count();
    return {.search = search_for(request(), shape),
            .last_start = request().last_start,
            .accepts = [this](const BlockOffering& it) { return is_in_zones(request(), it); },
            .highest_fee = gpu_seconds > 0 ? highest_cost(request().max_price, gpu_seconds) : std::nullopt,
            .units = std::max(1, shape.gpus()),
            .by_rate = request().max_price.has_value()};
  }

  // An operator limits a block's size, and a type of small machines may need more of them than that.
  bool is_too_many(const client::BlockFindings& found) const {
    return request().wanted.gpus > 0 && provider_.capabilities().operator_sets_catalog && found.failure &&
           providers::refusal_of(*found.failure) == providers::Refusal::invalid_value &&
           found.failure->message.find("instance count") != std::string::npos;
  }

  void keep_what_was_asked_for() {
    std::erase_if(found_.items, [&](const BlockOffering& it) { return !is_in_zones(request(), it); });
    if (!request().max_price) return;
    std::erase_if(found_.items, [&](const BlockOffering& offering) {
      const std::optional<Money> price = found_.price_per_gpu_hour(offering);
      if (!price) unpriced_.insert(offering.instance_type);
      if (!price) return true;
      if (Money{offering.upfront_fee_micros} <=
          highest_cost(request().max_price, found_.gpu_seconds(offering)))
        return false;
      found_.lowest_price_refused = std::min(*price, found_.lowest_price_refused.value_or(*price));
      return true;
    });
  }

  Outcome<> search_in(const RegionRef& region) {
    const auto described = std::ranges::find(sold_.regions, region.name, &RegionStatus::region);
    if (described != sold_.regions.end() && described->failure) return *described->failure;
    const std::vector<Shape> shapes = request().wanted.gpus > 0
                                          ? sold_.by_region.at(region.name)
                                          : BERTH_TRY(named_shapes(provider_, region, request()));
    std::vector<client::BlockWanted> wanted;
    for (const Shape& shape : shapes) {
      const std::scoped_lock lock(mutex_);
      if (const std::string why = why_not(shape); !why.empty()) {
        left_out_.insert(why);
        continue;
      }
      Shape& known = found_.shapes[shape.hardware.instance_type];
      if (known.gpus() == 0) known = shape;
      wanted.push_back(wanted_of(shape));
    }
    const auto findings = scan_region(provider_, region, wanted, client::BlockGoal::cheapest_of_each_day,
                                      request().effort, now_);
    const std::scoped_lock lock(mutex_);
    std::optional<Failure> failure;
    bool answered = false;
    for (const client::BlockFindings& one : findings) {
      if (is_too_many(one)) {
        left_out_.insert(fmt::format("{}: {}", one.coverage.instance_type, one.failure->message));
        continue;
      }
      found_.items.insert(found_.items.end(), one.offerings.begin(), one.offerings.end());
      if (one.failure && (!failure || failure->kind == Failure::Kind::unsupported)) failure = one.failure;
      if (!one.failure || one.failure->kind != Failure::Kind::unsupported)
        found_.coverage.push_back(one.coverage);
      answered = answered || !one.failure;
    }
    if (!failure || (answered && failure->kind == Failure::Kind::unsupported)) return {};
    return *failure;
  }

  void explain_what_is_never_sold() {
    std::vector<std::string> reasons;
    if (!sold_.not_sold.empty()) reasons.push_back(sold_.not_sold);
    // Of all the GPUs that there are, most are not sold in blocks.
    const bool is_named = !request().wanted.instance_types.empty() || !request().wanted.accelerators.empty();
    if (is_named || found_.coverage.empty())
      reasons.insert(reasons.end(), left_out_.begin(), left_out_.end());
    for (const std::string& type : unpriced_)
      reasons.push_back(fmt::format(
          "blocks of {} are on sale, but were left out: their price per GPU-hour is unknown", type));
    std::size_t hopeless = 0;
    for (const auto& [type, shape] : found_.shapes) {
      if (!found_.items.empty() || provider_.capabilities().operator_sets_catalog ||
          !client::is_ultraserver_type(type) || client::names_ultraserver(type))
        continue;
      reasons.push_back(client::ultraserver_advice(type));
      ++hopeless;
    }
    found_.is_hopeless = !reasons.empty() && hopeless == found_.shapes.size();
    found_.advice = join(reasons, "; ");
  }

  Provider& provider_;
  const Time now_;
  std::mutex mutex_;
  FoundBlocks found_;
  SoldShapes sold_;                 // only where GPUs were asked for
  std::set<std::string> left_out_;  // why types were not searched
  std::set<std::string> unpriced_;
};

bool refused_length(const RegionStatus& status) {
  return status.failure && providers::refusal_of(*status.failure) == providers::Refusal::invalid_value;
}

class AlternativeSearch {
 public:
  AlternativeSearch(Provider& provider, const FoundBlocks& found) : provider_(provider), found_(found) {}

  Outcome<> search_in(const RegionRef& region) {
    for (const client::Coverage& searched : found_.coverage) {
      if (searched.region != region.name) continue;
      BlockSearch search = search_for(found_.request, found_.shapes.at(searched.instance_type));
      if (const std::optional<Time> last = found_.request.last_start; last && !search.latest_end)
        search.latest_end = *last + search.hours * kHour;
      if (search.earliest_start || search.latest_end) BERTH_TRY(try_other_dates(region, search));
      BERTH_TRY(try_fewer(region, search));
    }
    return {};
  }

  const BlockAlternatives& best() const { return best_; }

 private:
  Outcome<std::optional<BlockOffering>> first_offering(const RegionRef& region, BlockSearch search) const {
    search.priority = client::SearchPriority::if_spare;
    std::vector<BlockOffering> offerings = BERTH_TRY(provider_.block_offerings(region, search));
    std::erase_if(offerings, [&](const BlockOffering& it) { return !is_in_zones(found_.request, it); });
    if (offerings.empty()) return std::optional<BlockOffering>();
    return std::optional(std::ranges::min(offerings, {}, &BlockOffering::start));
  }

  Outcome<> try_other_dates(const RegionRef& region, const BlockSearch& search) {
    const auto undated =
        BERTH_TRY(first_offering(region, {search.instance_type, search.count, search.hours}));
    const std::scoped_lock lock(mutex_);
    if (undated && (!best_.other_dates || undated->start < best_.other_dates->start))
      best_.other_dates = undated;
    return {};
  }

  // Bisects, but tries 1 first, since most regions have nothing and searches are scarce.
  Outcome<> try_fewer(const RegionRef& region, BlockSearch search) {
    int fits = 0;
    int too_many = search.count;
    for (search.count = 1; fits + 1 < too_many; search.count = (fits + too_many) / 2) {
      const auto offering = BERTH_TRY(first_offering(region, search));
      (offering ? fits : too_many) = search.count;
      const std::scoped_lock lock(mutex_);
      auto& most = best_.fewer_instances;
      if (offering &&
          (!most || std::tie(most->count, offering->start) < std::tie(offering->count, most->start)))
        most = offering;
    }
    return {};
  }

  Provider& provider_;
  const FoundBlocks& found_;
  std::mutex mutex_;
  BlockAlternatives best_;
};

}  // namespace

std::int64_t FoundBlocks::gpu_seconds(const BlockOffering& offering) const {
  const auto shape = shapes.find(offering.instance_type);
  if (shape == shapes.end()) return 0;
  return std::int64_t{shape->second.gpus_each()} * offering.count * (offering.end - offering.start).count();
}

std::optional<Money> FoundBlocks::price_per_gpu_hour(const BlockOffering& offering) const {
  if (offering.currency != "USD") return std::nullopt;
  return per_gpu_hour(Money{offering.upfront_fee_micros}, gpu_seconds(offering));
}

void keep_unsearched(const std::vector<BlockOffering>& earlier, FoundBlocks& found) {
  const std::vector<BlockOffering> fresh = found.items;
  for (const BlockOffering& old : earlier) {
    const auto is_same = [&](const BlockOffering& it) {
      return std::tie(it.instance_type, it.zone, it.end) == std::tie(old.instance_type, old.zone, old.end);
    };
    const auto has_missed = [&](const client::Coverage& searched) {
      return searched.region == old.region && searched.instance_type == old.instance_type &&
             std::ranges::any_of(searched.days, [&](const client::Coverage::Day& day) {
               return !day.covered && Span{day.date, day.date + kDay}.contains(old.start);
             });
    };
    if (std::ranges::any_of(found.coverage, has_missed) && std::ranges::none_of(fresh, is_same))
      found.items.push_back(old);
  }
}

std::vector<client::BlockFindings> scan_region(Provider& provider, const RegionRef& region,
                                               const std::vector<client::BlockWanted>& wanted,
                                               client::BlockGoal goal, const client::SearchEffort& effort,
                                               Time now) {
  const RegionRef asked = effort.may_wait ? RegionRef(region.name) : region;
  return client::scan_blocks(
      {.region = region.name,
       .ask = [&](const BlockSearch& search) { return provider.block_offerings(asked, search); },
       .now = provider.capabilities().keeps_own_clock ? std::nullopt : std::optional(now),
       .goal = goal,
       .effort = effort},
      wanted);
}

Outcome<FoundBlocks> find_blocks(Provider& provider, const BlockRequest& request, Time now) {
  const auto lasting = [&](int hours) {
    BlockRequest rounded = request;
    rounded.hours = hours;
    return BlockSurvey(provider, rounded, now).run();
  };
  const int whole_days = (request.hours + 23) / 24 * 24;
  const int usual = client::block_hours_for(request.hours).value_or(client::kLongestBlockDays * 24);
  // An operator may allow any number of hours or of days, which only asking reveals.
  const bool own_catalog = provider.capabilities().operator_sets_catalog;
  FoundBlocks found = BERTH_TRY(lasting(own_catalog ? request.hours : usual));
  for (const int hours : {whole_days, usual}) {
    if (own_catalog && found.request.hours != hours && found.items.empty() &&
        std::ranges::any_of(found.regions, refused_length))
      found = BERTH_TRY(lasting(hours));
  }
  return found;
}

std::optional<BlockAlternatives> find_alternatives(Provider& provider, const FoundBlocks& found) {
  std::vector<std::string> regions;
  for (const RegionStatus& status : found.regions) {
    if (!status.failure) regions.push_back(status.region);
  }
  if (regions.empty()) return std::nullopt;
  AlternativeSearch search(provider, found);
  const auto statuses =
      provider.for_each_region(regions, [&](const RegionRef& region) { return search.search_in(region); });
  BlockAlternatives best = search.best();
  best.complete = found.complete() && statuses && std::ranges::none_of(*statuses, &RegionStatus::is_gap);
  return best;
}

}  // namespace berth::buyer
