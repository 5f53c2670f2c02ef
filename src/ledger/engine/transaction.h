#pragma once

#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "ledger/engine/state.h"
#include "ledger/model/changes.h"

namespace berth::ledger {

// One decision in the making. Its writes show in the state at once, so that each step sees the last, and
// are undone unless it commits: neither a refusal nor a bug changes anything, wherever it comes from.
class Transaction {
 public:
  explicit Transaction(State& state);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  // A decision within this one, to see what would happen. It is never committed, and its undoing leaves
  // pointers to the records that it wrote dangling.
  Transaction trial() { return Transaction(state_); }

  const State& state() const { return state_; }
  const Policy& policy() const { return state_.policy(); }
  Time now() const { return state_.now(); }

  template <typename R>
  const R& get(const Id<R>& id) const {
    return state_.get<R>(id);
  }

  template <typename R>
  const R& put(R record);

  // `record` is the state's own. References into its members do not survive the edit.
  template <typename R, typename Edit>
  void edit(const R& record, Edit change) {
    R copy = record;
    change(copy);
    if (copy != record) put(std::move(copy));
  }

  // As it was before this decision. Null if it is new.
  const Reservation* original(const ReservationId& id) const;

  // Drops the record from memory. The store keeps it as history.
  template <typename R>
  void retire(const R& record);

  Serial next_serial();
  std::uint64_t scramble(Serial serial) const;  // one to one, and different on every server
  std::string id_for(std::string_view prefix, Serial serial) const;

  void emit(Event event);
  void charge(Charge charge);

  // The admission rule: how much more this decision may hold on the island throughout the span. It is
  // judged on its net change, so it can always take back what it has let go.
  int room(const IslandState& island, Span span) const;
  int quota_room(const AccountId& account, Quota quota, Span span) const;

  // What has changed since the last call, and so may have consequences.
  struct Dirty {
    std::map<int, const IslandState*> islands;  // by position
    std::set<int> strained;                     // those of them whose shortfall may have changed
    std::set<std::tuple<AccountId, std::string, std::string>> users;  // account, zone, type
    std::set<std::pair<int, HostNumber>> hosts;                       // by the island's position
    std::set<ReservationId> pod_reservations;
    std::set<Spender> spenders;  // whose budgets need a review

    bool empty() const {
      return islands.empty() && users.empty() && hosts.empty() && pod_reservations.empty() &&
             spenders.empty();
    }
  };
  Dirty take_dirty() { return std::exchange(dirty_, {}); }
  void mark_dirty(const IslandState& island, bool strained = true);
  void mark_dirty(const Instance& instance);  // and its island
  void mark_host_dirty(const Site& site);
  void mark_dirty(const Spender& spender);

  // The wait list is looked at once the decision has committed.
  void note_opening(const WaitingRequest& request) { openings_.requests.insert(request.id); }
  void note_outage(Time until) { down_until_ = until; }

  // What this decision has added to the spending of each who has limits, or has taken off it.
  const std::map<Spender, Spending>& spending_changes() const { return spending_changes_; }
  Spending& spending_change(const Spender& spender) { return spending_changes_[spender]; }
  const std::vector<Charge>& charges() const { return charges_; }

  // The island's instances that were dirty since the last call, and whose handover is under way.
  BySerial<Instance> take_handovers(const IslandState& island);

  // Closes the meters and appends the outcome. Throws, having appended nothing, if anything was oversold.
  void commit(Changes& changes);

 private:
  template <typename R>
  struct Written {
    std::map<Id<R>, std::optional<R>> before;
    std::map<Id<R>, R> retired;
  };
  struct IslandChange {
    NetChange net;
    int most_sellable = 0;  // failures in the same decision do not undo an admission
    int least_sellable = std::numeric_limits<int>::max();
  };

  template <typename R>
  void remember(const Id<R>& id);
  template <typename R>
  void account_for(const R& record, int sign, bool strains = true);
  template <typename R>
  void conclude(Written<R>& written, std::vector<RecordChange>& changed);
  template <typename R, typename Write>
  void account_for_slices(const R* old, const R* next, bool strains, Write write);
  NetChange& change_of(const IslandState& island, bool strains);
  void check_admission() const;
  void pass_on_openings();

  State& state_;
  Serial serial_before_;
  bool committed_ = false;
  ByKind<Written> written_;
  std::map<const IslandState*, IslandChange> island_changes_;
  std::map<std::pair<std::string, Quota>, NetChange> quota_changes_;
  std::map<Spender, Spending> spending_changes_;
  std::set<std::pair<const IslandState*, HostNumber>> hosts_written_;
  Dirty dirty_;
  Openings openings_;
  std::optional<Time> down_until_;
  std::set<std::pair<int, Serial>> handovers_;  // by the island's position
  std::vector<Event> events_;
  std::vector<Charge> charges_;
};

}  // namespace berth::ledger
