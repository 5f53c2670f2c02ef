// The packer's choice of hosts for slices.

#include <algorithm>
#include <tuple>

#include "ledger/compute/hosts.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/packer.h"

namespace berth::ledger {
namespace {

// A large pool has too many hosts to look at for each booking. The packer looks at all of them only when
// those with room near the request's start will not do.
constexpr int kOpeningsNear = 48;
constexpr int kOpeningsLast = 8;  // which are those of slices with no end, if there are any
constexpr int kEmptyHostsTried = 8;

int count_of_all(const std::vector<IslandCount>& parts) {
  return PackingPlan{{}, parts}.count();
}

}  // namespace

SliceRequest slices_of(const Pool& size, Form form, Span span, int count) {
  SliceRequest request{.node = {size.nodes().gpus()}, .each = {size.gpus()}, .span = span, .count = count};
  std::ranges::copy_if(size.islands, std::back_inserter(request.islands),
                       [&](const IslandState* island) { return island->sells(form); });
  return request;
}

std::vector<Piece> Packer::pieces(const IslandState& island, HostNumber host, Span span) const {
  const Calendar& gpus = island.host(host).gpus;
  const auto planned = overlay_.find({&island, host});
  if (planned == overlay_.end()) return gpus.pieces(span);
  std::vector<Piece> all;
  planned->second.for_each_piece(span, [&](Span part, int net) {
    for (const Piece& piece : gpus.pieces(part)) all.push_back({piece.span, piece.load + net});
  });
  return all;
}

void Packer::add_slices(const IslandState& island, HostNumber host, Span span, int gpus) {
  for (const Piece& piece : pieces(island, host, span)) {
    if (piece.load == 0 || piece.load + gpus == 0) add(island, piece.span, gpus > 0 ? 1 : -1);
  }
  overlay_[{&island, host}].add(span, gpus);
  additions_.push_back({&island, span, gpus, host});
}

// On an island that lacks nodes, a host may be the one that goes without.
bool Packer::is_safe(const IslandState& island, HostNumber host, Span span) const {
  if (island.troubles == 0) return true;
  const int nodes = span.start <= state_.now() ? island.deliverable() : island.healthy();
  return island.calendar.peak(span) <= nodes || (spared_ && spared_(island, host, span));
}

std::optional<Packer::Option> Packer::weigh(const SliceRequest& request, const IslandState& island,
                                            HostNumber number) {
  const HostState& host = island.host(number);
  if (host.cluster() != request.cluster ||
      (&island == request.leaving.island && number == request.leaving.host))
    return std::nullopt;
  Resources left = host.left_of(request.node, request.span);
  const bool planned = overlay_.contains({&island, number});
  if (!planned && left.fits(request.each) == 0) return std::nullopt;
  Option option{&island, number};
  left.gpus = request.node.gpus;
  for (const Piece& piece : pieces(island, number, request.span)) {
    left.gpus = std::min(left.gpus, request.node.gpus - piece.load);
    if (piece.load == 0) option.new_time += piece.span.length();
    option.fullness += static_cast<double>(piece.load) * static_cast<double>(piece.span.length().count());
  }
  left.gpus -= gpus_without_notice(state_, host, request.span.start);
  option.count = left.fits(request.each);
  const bool usable = option.count > 0 && option.new_time < request.span.length() &&
                      takes_slices(state_, host, request.span) && is_safe(island, number, request.span);
  return usable ? std::optional(option) : std::nullopt;
}

std::vector<Packer::Option> Packer::options(const SliceRequest& request, Look look) {
  std::vector<std::pair<int, HostNumber>> hosts;
  const std::set<Opening>& openings = request.islands.front()->pool->openings;
  if (look == Look::near) {
    auto next = openings.lower_bound({request.span.start + kSecond});
    for (int seen = 0; seen < kOpeningsNear && next != openings.end(); ++seen, ++next)
      hosts.emplace_back(next->island, next->host);
    auto last = openings.end();
    for (int seen = 0; seen < kOpeningsLast && last != next; ++seen) {
      --last;
      hosts.emplace_back(last->island, last->host);
    }
  } else {
    for (const IslandState* island : request.islands) {
      for (const auto& [number, host] : island->hosts) hosts.emplace_back(island->position, number);
    }
  }
  for (const auto& [site, planned] : overlay_) {
    if (site.second != 0) hosts.emplace_back(site.first->position, site.second);
  }
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  steps_ += 1 + static_cast<int>(hosts.size());

  std::vector<Option> found;
  for (const auto& [position, number] : hosts) {
    const IslandState& island = state_.islands()[position];
    if (!std::ranges::binary_search(request.islands, position, {}, &IslandState::position)) continue;
    const std::optional<Option> option = weigh(request, island, number);
    if (option && (look != Look::held || option->new_time == Duration())) found.push_back(*option);
  }
  return found;
}

// A host that is idle throughout is as good as a new one, and keeps the number of hosts near that of nodes.
HostNumber Packer::empty_host(const SliceRequest& request, const IslandState& island, int count) const {
  const auto is_empty = [&](HostNumber number) {
    const std::vector<Piece> all = pieces(island, number, request.span);
    return (&island != request.leaving.island || number != request.leaving.host) &&
           std::ranges::all_of(all, [](const Piece& piece) { return piece.load == 0; });
  };
  if (request.cluster.empty() && request.span.start <= state_.now()) {
    const HostNumber shared =
        host_of_interruptible(state_, island, static_cast<int>(request.each.gpus) * count);
    if (shared != 0 && is_empty(shared)) return shared;
  }
  HostNumber last = island.hosts.empty() ? 0 : island.hosts.rbegin()->first;
  auto next = island.hosts.begin();
  if (std::ssize(island.hosts) > kEmptyHostsTried) {
    // Each request starts elsewhere, or all would try the same few.
    const std::int64_t mixed = request.span.start.time_since_epoch().count() / 7 +
                               std::int64_t{kEmptyHostsTried} * island.calendar.load_at(request.span.start);
    next = island.hosts.lower_bound(static_cast<HostNumber>(mixed % last));
  }
  for (int tried = 0; tried < std::min<std::int64_t>(kEmptyHostsTried, std::ssize(island.hosts));
       ++tried, ++next) {
    if (next == island.hosts.end()) next = island.hosts.begin();
    const auto& [number, host] = *next;
    const bool same_use = request.cluster.empty() && host.cluster().empty();
    if (same_use && takes_slices(state_, host, request.span) && host.machines.empty() && is_empty(number))
      return number;
  }
  for (const auto& [site, planned] : overlay_) {
    if (site.first == &island) last = std::max(last, site.second);
  }
  return last + 1;
}

bool Packer::has_node(const Option& option, Span span) {
  if (option.new_time == Duration()) return true;
  return std::ranges::all_of(pieces(*option.island, option.host, span), [&](const Piece& piece) {
    return piece.load > 0 || unsold(*option.island, piece.span) > 0;
  });
}

// Each step takes the host that needs the fewest new node-hours for a slice, and then the fullest.
Packer::Filling Packer::fill(const SliceRequest& request, std::vector<Option> options, Nodes nodes) {
  Filling filling;
  const int per_node = request.node.fits(request.each);
  for (int wanted = request.count; wanted > 0 && per_node > 0;) {
    const auto rank = [&](const Option& it) {
      return std::pair{static_cast<double>(it.new_time.count()) / std::min(it.count, wanted), -it.fullness};
    };
    const auto best = std::ranges::min_element(options, {}, rank);
    Option chosen{.count = per_node, .new_time = request.span.length()};
    if (best == options.end() || rank(chosen) < rank(*best)) {
      chosen.island =
          nodes == Nodes::any ? request.islands.front() : tightest(request.islands, request.span, 1);
    }
    if (chosen.island != nullptr) {
      chosen.host = empty_host(request, *chosen.island, std::min(wanted, per_node));
    } else if (best == options.end()) {
      break;
    } else {
      chosen = *best;
      options.erase(best);
      if (nodes == Nodes::unsold && !has_node(chosen, request.span)) continue;
    }
    const int count = std::min(chosen.count, wanted);
    add_slices(*chosen.island, chosen.host, request.span, static_cast<int>(request.each.gpus) * count);
    filling.parts.push_back({chosen.island, count, chosen.host});
    filling.new_time += chosen.new_time;
    wanted -= count;
  }
  return filling;
}

Packer::Filling Packer::fill_one_island(const SliceRequest& request, const std::vector<Option>& options) {
  std::map<int, std::vector<Option>> by_island;
  for (const Option& option : options) by_island[option.island->position].push_back(option);
  const int per_node = std::max(1, request.node.fits(request.each));
  if (const IslandState* roomy =
          tightest(request.islands, request.span, (request.count + per_node - 1) / per_node))
    by_island.try_emplace(roomy->position);

  SliceRequest there = request;
  const auto fill_island = [&](int position) {
    there.islands = {&state_.islands()[position]};
    return fill(there, by_island.at(position), Nodes::unsold);
  };
  std::optional<std::pair<Duration, int>> best;
  for (const auto& entry : by_island) {
    const Mark before = mark();
    const Filling trial = fill_island(entry.first);
    roll_back(before);
    const std::pair rank{trial.new_time, entry.first};
    if (count_of_all(trial.parts) == request.count && (!best || rank < *best)) best = rank;
  }
  return best ? fill_island(best->second) : Filling{};
}

// All of them, or else as many as it can; on one island, all or none.
std::vector<IslandCount> Packer::find_hosts(const SliceRequest& request) {
  if (request.islands.empty()) return {};
  const auto attempt = [&](Look look) {
    std::vector<Option> found = options(request, look);
    const bool choosy = request.one_island && request.count > 1;
    return (choosy ? fill_one_island(request, found) : fill(request, std::move(found), Nodes::unsold)).parts;
  };
  std::pair<int, Look> most{0, Look::near};
  for (const Look look : {Look::near, Look::all, Look::held}) {
    const Mark before = mark();
    std::vector<IslandCount> parts = attempt(look);
    if (count_of_all(parts) == request.count) return parts;
    if (count_of_all(parts) > most.first) most = {count_of_all(parts), look};
    roll_back(before);
    if (look == Look::all && request.count == 1) break;
  }
  return most.first > 0 ? attempt(most.second) : std::vector<IslandCount>();
}

PackingPlan Packer::place_slices(const SliceRequest& request, Moving moving) {
  const Mark before = mark();
  const std::vector<IslandCount> parts = find_hosts(request);
  if (count_of_all(parts) == request.count || moving == Moving::nothing) return {{}, parts};
  roll_back(before);
  steps_ = 0;  // what fits as things stand is never a matter of budget

  SliceRequest there = request;
  for (const IslandState* island : request.islands) {
    if (exhausted()) break;
    if (free_gpus(*island, request.span) < request.each.gpus * request.count) continue;
    there.islands = {island};
    const Filling overdrawn = fill(there, options(there, Look::near), Nodes::any);
    if (count_of_all(overdrawn.parts) == request.count &&
        clear(*island, request.span, island->sellable(), true))
      return {moves_, overdrawn.parts};
    roll_back(before);
  }
  return {{}, parts};
}

}  // namespace berth::ledger
