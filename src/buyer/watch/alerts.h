#pragma once

#include <map>
#include <set>
#include <tuple>

#include "buyer/watch/block_terms.h"
#include "buyer/watch/watch.h"

// Tells of a block's start, its end and the last chance to extend it, a chosen time ahead.
namespace berth::buyer {

enum class Moment : std::uint8_t {
  start,
  cutoff,  // it can no longer be extended
  end,     // its instances are terminated
};

// How long before each moment to tell of it.
using AlertLeads = std::map<Moment, std::set<Duration>>;

// AWS sells an extension no sooner than 56 days before the end, so every alert falls within that window.
inline constexpr Duration kLongestLead = 30 * kDay;

struct BlockAlert {
  Moment moment = Moment::start;
  Time at{};   // the moment's time
  Time now{};  // by the seller's clock
  ListedReservation block;
  bool is_confirmed = false;  // otherwise its region could not be asked, and this is the block as last seen
  BlockTerms terms;
  std::optional<ExtensionQuote> extension;  // for all but a start
  int failed_payments = 0;                  // for an extension from its present end
};

// Each listener hears once of each lead before each moment, and again if the moment moves. Leads that have
// come due together are one alert. A start is told until it comes, and the others until the block is over.
// An alert is told again when an extension's payment fails, and when an answer that it lacked has come.
// Neither can be undone by a later read, so a seller whose answers go back and forth floods nobody.
class BlockAlerts {
 public:
  struct Seller {
    std::function<client::Outcome<BlockTerms>(const ListedReservation&)> terms;
    std::function<client::Outcome<ExtensionPayments>(const ListedReservation&)> payments;
    std::function<ExtensionQuote(const ListedReservation&, int hours)> quote;
    std::function<void(const ListedReservation&, const client::Failure&)> on_no_terms;  // once for a block
  };
  // Is given a few at a time. One that gives false is told of them again, as things then stand.
  using Listener = std::function<bool(const std::vector<BlockAlert>&)>;

  BlockAlerts(AlertLeads leads, Seller seller, std::vector<Listener> listeners, const providers::Clock& clock)
      : leads_(std::move(leads)),
        seller_(std::move(seller)),
        listeners_(std::move(listeners)),
        clock_(clock) {}

  // Tells what is due, or would be before another poll as slow as the last had ended. Gives the longest
  // that the next poll may wait.
  Duration update(const std::vector<Sighting<ListedReservation>>& sightings, Duration poll_length);

  bool all_heard() const;

 private:
  struct Notice {
    Time at{};
    Duration lead{};
    std::set<std::size_t> heard_by;  // places in listeners_
    bool has_answer = false;         // as to whether an extension is on sale or bought
    int failed_payments = 0;
    Time kept_until{};  // by this machine's clock
  };
  struct Block {
    Sighting<ListedReservation> seen;
    std::optional<BlockTerms> terms;
    bool lacked_terms = false;
    std::map<Moment, Notice*> due;  // in notices_
    ExtensionPayments payments;     // the most that were ever seen
    std::optional<ExtensionQuote> price;

    Time now(const providers::Clock& clock) const { return terms->timetable.now(clock); }
    Time time_of(Moment moment) const;
    bool is_shared() const { return seen.record.usability.has(client::Caveat::Kind::shared); }
    Notice* latest_of_ending() const;  // the notice of its cutoff or end that came due last, or null
    // Nothing if that takes a search.
    std::optional<ExtensionQuote::State> plain_state(const providers::Clock& clock) const;
    ExtensionQuote quote(const providers::Clock& clock) const;
    bool lacks_price(const providers::Clock& clock) const;  // which asking may give
  };

  void forget_old_notices();
  void follow(const std::vector<Sighting<ListedReservation>>& sightings);
  void read_terms(Block& block) const;
  void raise_notices(Block& block, Duration early);
  void read_extension(Block& block);
  void renew_if_news(const Block& block, Notice& notice) const;
  void tell(std::size_t listener);
  Duration time_to_next(const Block& block, Duration early) const;

  AlertLeads leads_;
  Seller seller_;
  std::vector<Listener> listeners_;
  const providers::Clock& clock_;
  std::map<std::string, Block> blocks_;                              // by id
  std::map<std::tuple<std::string, Moment, Time>, Notice> notices_;  // by id; of the shortest lead yet due
  std::set<std::string> slow_regions_;  // where a call has timed out since the last poll
};

}  // namespace berth::buyer
