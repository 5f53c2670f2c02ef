#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ledger/model/common.h"
#include "ledger/placement/calendar.h"

namespace berth::ledger {

// The GPUs taken on every host of a pool at each whole hour, as one table. To read each host's own calendar
// would take a thousand times as long on a thousand nodes. The table says which hosts are worth reading: it
// may pass one that has no room between two hours, but never fails one that has.
class HostLoads {
 public:
  using Row = std::vector<std::uint16_t>;  // by column; it ends early where the rest are 0

  struct Column {
    int island = 0;       // its position
    HostNumber host = 0;  // 0 while the column is free
  };

  // Some hours of one span, with sums by column.
  struct Sample {
    std::vector<std::pair<Time, const Row*>> hours;
    Row peak;
    Row held;  // in how many of the hours it holds a node
    Row sum;
  };

  int add_column(Column column);
  void drop_column(int column);  // nothing may be left on it
  const std::vector<Column>& columns() const { return columns_; }
  bool empty() const { return rows_.empty(); }

  // A negative count takes back what was added.
  void add(int column, Span span, int gpus);

  // Valid until the table changes.
  Sample sample(Span span) const;

  // Adds an hour to each column's run if its load is then from its `least` to `most`, and otherwise starts
  // the run again. Gives the longest. Both rows are as long as blank_row().
  int extend_runs(Time hour, const Row& least, int most, Row& runs) const;
  Row blank_row() const;

 private:
  const Row& row_at(Time hour) const;

  struct Step {
    Row loads;      // from this hour until the next step
    int edges = 0;  // GPUs that begin or end here
  };

  std::map<Time, Step>::iterator step_at(Time hour);

  std::map<Time, Step> rows_;
  std::vector<Column> columns_;
  std::vector<int> free_columns_;
};

}  // namespace berth::ledger
