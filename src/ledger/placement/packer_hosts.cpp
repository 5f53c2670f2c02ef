// The packer's choice of hosts for slices.

#include <algorithm>
#include <limits>
#include <tuple>

#include "ledger/compute/hosts.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/packer.h"

namespace berth::ledger {
namespace {

// What the steps of a search cost, by a look at one calendar.
constexpr int kStepsToWeigh = 4;
constexpr int kCellsInAStep = 512;

constexpr int kIdleHostsWeighed = 16;

bool may_take(const SliceRequest& request, int position) {
  return std::ranges::binary_search(request.islands, position, {}, &IslandState::position);
}

// The hosts that may have room by a sample of the request's hours, the likeliest to be the best first.
class Shortlist {
 public:
  Shortlist(const SliceRequest& request, const HostLoads::Sample& sample) : sample_(sample) {
    const std::vector<HostLoads::Column>& columns = request.islands.front()->pool->host_loads.columns();
    const std::int64_t most = request.node.gpus - request.each.gpus;
    heap_.reserve(columns.size());
    for (std::size_t index = 0; index < columns.size(); ++index) {
      if (sample.peak[index] > most || columns[index].host == 0) continue;
      heap_.push_back(
          {(std::uint32_t{sample.held[index]} << 16U) + sample.sum[index], columns[index], index});
    }
    std::ranges::make_heap(heap_, is_worse);
  }

  struct Entry {
    std::uint32_t merit = 0;  // the hours in which it is held, and then how full it is
    HostLoads::Column at;
    std::size_t column = 0;
  };

  std::optional<Entry> next() {
    if (heap_.empty()) return std::nullopt;
    std::ranges::pop_heap(heap_, is_worse);
    const Entry best = heap_.back();
    heap_.pop_back();
    return best;
  }

  // Whether it would need a new node at an hour when its island has none.
  bool lacks_node(const Entry& entry, const IslandState& island) {
    if (sample_.held[entry.column] == sample_.hours.size()) return false;
    std::vector<std::optional<bool>>& sold_out = sold_out_[island.position];
    sold_out.resize(sample_.hours.size());
    for (std::size_t index = 0; index < sample_.hours.size(); ++index) {
      const auto [hour, row] = sample_.hours[index];
      if (entry.column < row->size() && (*row)[entry.column] != 0) continue;
      std::optional<bool>& known = sold_out[index];
      if (!known) known = island.calendar.load_at(hour) >= island.sellable();
      if (*known) return true;
    }
    return false;
  }

 private:
  // Columns differ after a restart, so they decide nothing.
  static constexpr auto is_worse = [](const Entry& a, const Entry& b) {
    return std::tie(a.merit, b.at.island, b.at.host) < std::tie(b.merit, a.at.island, a.at.host);
  };

  const HostLoads::Sample& sample_;
  std::vector<Entry> heap_;
  std::map<int, std::vector<std::optional<bool>>> sold_out_;  // by island, then hour; empty until asked
};

int count_of_all(const std::vector<IslandCount>& parts) {
  return PackingPlan{{}, parts}.count();
}

}  // namespace

// The options that are left, best first: the fewest new node-hours for a slice, and then the fullest. Before
// that, named nodes go by the least effort, the fewest GPUs stranded, and the tightest fit.
class Packer::Ranking {
 public:
  Ranking(const SliceRequest& request, const std::vector<Option>& options, Look look)
      : request_(request), look_(look) {
    heap_.reserve(options.size());
    for (const Option& option : options) {
      heap_.emplace_back(Rank(), &option);
      roomiest_ = std::max(roomiest_, option.count);
    }
  }

  // Ranks change only once fewer are wanted than an option has room for.
  void want(int count) {
    if (wanted_ == std::min(count, roomiest_)) return;
    wanted_ = std::min(count, roomiest_);
    for (auto& [rank, option] : heap_) rank = rank_of(*option, count);
    std::ranges::make_heap(heap_, std::greater());
  }

  bool empty() const { return heap_.empty(); }
  bool beats(const Option& other, int wanted) const {
    return !empty() && heap_.front().first <= rank_of(other, wanted);
  }

  Option pop() {
    std::ranges::pop_heap(heap_, std::greater());
    const Option best = *heap_.back().second;
    heap_.pop_back();
    return best;
  }

 private:
  using Rank =
      std::tuple<int, Effort, std::int64_t, std::int64_t, double, double, std::int64_t, int, HostNumber>;

  Rank rank_of(const Option& it, int wanted) const {
    const int taken = std::min(it.count, wanted);
    Resources left;
    std::int64_t stranded = 0;
    if (it.node != nullptr) {
      left = it.node->room;
      left.take(request_.each, taken);
      stranded = left.stranded(request_.usual) - it.node->room.stranded(request_.usual);
    }
    return {look_ == Look::roomiest ? -taken : 0,
            it.node != nullptr ? it.node->effort : Effort::none,
            std::max<std::int64_t>(stranded, 0),
            left.gpus,
            static_cast<double>(it.new_time.count()) / taken,
            -it.fullness,
            left.millicpus,
            it.island != nullptr ? it.island->position : 0,
            it.host};
  }

  const SliceRequest& request_;
  Look look_;
  int roomiest_ = 0;
  int wanted_ = 0;
  std::vector<std::pair<Rank, const Option*>> heap_;  // among equals, the first that was given
};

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
                                            HostNumber number, const HostState& host) {
  Resources left = host.left_of(request.node, request.span);
  if (left.fits(request.each) == 0 && !overlay_.contains({&island, number})) return std::nullopt;
  if (host.cluster() != request.cluster ||
      (&island == request.leaving.island && number == request.leaving.host))
    return std::nullopt;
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

std::vector<Packer::Option> Packer::options(const SliceRequest& request, Look look, Nodes nodes) {
  passed_over_ = false;
  if (request.islands.empty()) return offered_options(request);
  std::vector<Option> found;
  const auto consider = [&](const IslandState& island, HostNumber number) {
    steps_ += kStepsToWeigh;
    const std::optional<Option> option = weigh(request, island, number, island.host(number));
    if (option && (nodes == Nodes::any || has_node(*option, request.span))) found.push_back(*option);
  };
  for (const auto& [site, planned] : overlay_) {
    if (site.second != 0 && may_take(request, site.first->position)) consider(*site.first, site.second);
  }

  const Pool& pool = *request.islands.front()->pool;
  sample_ = pool.host_loads.sample(request.span);
  int hosts = 0;
  for (const IslandState* island : pool.islands) hosts += static_cast<int>(island->hosts.size());
  steps_ += 1 + (static_cast<int>(sample_.hours.size()) + 16) * hosts / kCellsInAStep;

  const std::size_t enough = found.size() + request.count;
  // A host that the sample shows as idle may yet be held in the minutes before its first hour.
  const bool starts_on_sample = !sample_.hours.empty() && sample_.hours.front().first == request.span.start;
  int idle_left = starts_on_sample ? 0 : kIdleHostsWeighed;
  // Idle hosts come last, and are no better than a new one if that can be had.
  std::optional<bool> has_new_host;
  const auto may_skip_idle = [&] {
    if (!has_new_host)
      has_new_host = nodes == Nodes::any || tightest(request.islands, request.span, 1) != nullptr;
    return *has_new_host;
  };
  Shortlist shortlist(request, sample_);
  while (const std::optional<Shortlist::Entry> entry = shortlist.next()) {
    passed_over_ = look == Look::best &&
                   (found.size() >= enough || (entry->merit == 0 && idle_left-- <= 0 && may_skip_idle()));
    if (passed_over_) break;
    const IslandState& island = state_.islands()[entry->at.island];
    if (!may_take(request, island.position) || overlay_.contains({&island, entry->at.host})) continue;
    if (nodes == Nodes::any || !shortlist.lacks_node(*entry, island)) consider(island, entry->at.host);
  }
  return found;
}

std::vector<Packer::Option> Packer::offered_options(const SliceRequest& request) const {
  std::vector<Option> found;
  for (const NodeOffer& node : request.offers) {
    Option option{
        .island = node.island, .host = node.host, .count = node.room.fits(request.each), .node = &node};
    for (const Span gap : node.island->host(node.host).gaps(request.span)) option.new_time += gap.length();
    found.push_back(option);
  }
  return found;
}

HostNumber Packer::next_host_number(const IslandState& island) const {
  const auto after = overlay_.upper_bound({&island, std::numeric_limits<HostNumber>::max()});
  const bool planned = after != overlay_.begin() && std::prev(after)->first.first == &island;
  return std::max(new_host_number(island), planned ? std::prev(after)->first.second + 1 : 0);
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
  for (const auto& [number, host] : island.hosts) {
    if (!request.cluster.empty()) break;
    if (sample_.peak[host.column] == 0 && host.instance == nullptr && host.machines.empty() &&
        host.slots.empty() && is_empty(number))
      return number;
  }
  return next_host_number(island);
}

bool Packer::has_node(const Option& option, Span span) {
  if (option.new_time == Duration()) return true;
  return std::ranges::all_of(pieces(*option.island, option.host, span), [&](const Piece& piece) {
    return piece.load > 0 || unsold(*option.island, piece.span) > 0;
  });
}

// A named node that holds nothing yet may become a host whose slices all begin later, and so need the
// calendar only where that host does not have it.
bool Packer::join_later_host(const SliceRequest& request, Option& option, Joins& joins) {
  const IslandState& island = *option.island;
  if (option.node == nullptr || option.new_time < request.span.length()) return false;
  const NodeOffer& node = *option.node;
  HostNumber& last = joins.last_tried[{&island, node.size.millicpus, node.size.memory_mib}];
  for (auto next = island.hosts.upper_bound(last);
       next != island.hosts.end() && !joins.made.contains(node.name); ++next) {
    option.host = last = next->first;
    if (!next->second.awaits_node(request.cluster)) continue;
    const int room = next->second.left_of(node.size, request.span).fits(request.each);
    if (room > 0 && has_node(option, request.span) && joins.hosts.emplace(&island, option.host).second)
      joins.made[node.name] = {&island, room, option.host};
  }
  // A node may be offered twice: as it is, and with what evictions would free.
  const auto made = joins.made.find(node.name);
  if (made == joins.made.end()) return false;
  option.host = made->second.host;
  option.count = std::min(option.count, made->second.count);
  made->second.count -= option.count;
  return option.count > 0;
}

// Each step takes the best option, or a new host if that is better.
Packer::Filling Packer::fill(const SliceRequest& request, const std::vector<Option>& options, Look look,
                             Nodes nodes) {
  Filling filling;
  Ranking ranking(request, options, look);
  Joins joins;
  const int per_node = request.node.fits(request.each);
  for (int wanted = request.count; wanted > 0;) {
    ranking.want(wanted);
    Option chosen{.count = per_node, .new_time = request.span.length()};
    if (per_node > 0 && !ranking.beats(chosen, wanted)) {
      chosen.island =
          nodes == Nodes::any ? request.islands.front() : tightest(request.islands, request.span, 1);
    }
    if (chosen.island != nullptr) {
      chosen.host = empty_host(request, *chosen.island, std::min(wanted, per_node));
    } else if (ranking.empty()) {
      break;
    } else {
      chosen = ranking.pop();
      if (chosen.host == 0) chosen.host = next_host_number(*chosen.island);
      if (nodes == Nodes::unsold && !has_node(chosen, request.span) &&
          !join_later_host(request, chosen, joins))
        continue;
    }
    const int count = std::min(chosen.count, wanted);
    add_slices(*chosen.island, chosen.host, request.span, static_cast<int>(request.each.gpus) * count);
    filling.parts.push_back({chosen.island, count, chosen.host, chosen.node});
    filling.new_time += chosen.new_time;
    wanted -= count;
  }
  return filling;
}

Packer::Filling Packer::fill_one_island(const SliceRequest& request, const std::vector<Option>& options,
                                        Look look) {
  std::map<int, std::vector<Option>> by_island;
  for (const Option& option : options) by_island[option.island->position].push_back(option);
  const int per_node = std::max(1, request.node.fits(request.each));
  if (const IslandState* roomy =
          tightest(request.islands, request.span, (request.count + per_node - 1) / per_node))
    by_island.try_emplace(roomy->position);

  SliceRequest there = request;
  const auto fill_island = [&](int position) {
    there.islands = {&state_.islands()[position]};
    return fill(there, by_island.at(position), look, Nodes::unsold);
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
  const auto attempt = [&](Look look) {
    const std::vector<Option> found = options(request, look, Nodes::unsold);
    const bool choosy = request.one_island && request.count > 1;
    return (choosy ? fill_one_island(request, found, look) : fill(request, found, look, Nodes::unsold)).parts;
  };
  std::pair<int, Look> most{0, Look::best};
  for (const Look look : {Look::best, Look::all, Look::roomiest}) {
    if ((look == Look::all && !passed_over_) || (look == Look::roomiest && request.count == 1)) continue;
    const Mark before = mark();
    std::vector<IslandCount> parts = attempt(look);
    if (count_of_all(parts) == request.count) return parts;
    if (count_of_all(parts) > most.first) most = {count_of_all(parts), look};
    roll_back(before);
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
    if (gpus_by_moving(*island, request.span) < request.each.gpus * request.count) continue;
    there.islands = {island};
    const Filling overdrawn = fill(there, options(there, Look::best, Nodes::any), Look::best, Nodes::any);
    if (count_of_all(overdrawn.parts) == request.count &&
        clear(*island, request.span, island->sellable(), true))
      return {moves_, overdrawn.parts};
    roll_back(before);
  }
  return {{}, parts};
}

}  // namespace berth::ledger
