#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/core/money.h"
#include "base/core/time_zone.h"
#include "buyer/finder/blocks.h"

namespace berth::buyer {

// What a search for blocks learned, by type, region and the day on which a block starts.
// It points into the FoundBlocks that it was made from.
struct PriceGrid {
  struct Offer {
    const client::BlockOffering* offering = nullptr;
    std::optional<Money> per_gpu_hour;  // nothing unless the type has GPUs and the fee is in dollars
  };

  enum class Search : std::uint8_t {
    covered,  // the cheapest offering is known, or that there is none
    skipped,
    failed,
  };

  // A day that was not covered may still have an offer, and a cheaper one that was not seen.
  struct Cell {
    Search search = Search::skipped;
    std::optional<Offer> cheapest;
  };

  struct Row {
    std::string name;         // a region, or "3 regions" for those of which nothing could be learned
    std::vector<Cell> cells;  // one for each day
    std::optional<Offer> cheapest;
  };

  struct Type {
    std::string name;
    Shape shape;
    std::vector<Offer> offers;  // cheapest first, as rows and types are
    std::vector<Row> rows;
    std::optional<Money> lowest;  // of the prices in its cells
    std::optional<Money> highest;

    // Which of so many equal steps from `lowest` to `highest` one of those prices is on, from 0.
    std::size_t step_of(Money price, std::size_t steps) const;
  };

  std::vector<Time> days;  // the first instant of each, in a row; never empty
  std::vector<Type> types;

  // Null if nothing was found.
  const Offer* cheapest() const;
};

// Days are those of `zone`. `horizon` runs from now to the last start that the seller is known to allow; the
// days go further if the search did. A region that sells no such blocks has no row.
PriceGrid price_grid(const FoundBlocks& found, const TimeZone& zone, Span horizon);

}  // namespace berth::buyer
