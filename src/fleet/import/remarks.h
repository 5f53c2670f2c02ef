#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/import/records.h"

namespace berth::fleet {

// Something said of a row, outside the columns that are read, that bears on whether it should be sold.
struct Remark {
  std::string place;  // as in "under 'Notes'"
  std::string quoted;
  bool says_sliced = false;
};

// Finds the remarks in a sheet, as it is read from top to bottom.
class RemarkFinder {
 public:
  // A column that is not read. They come in rising order.
  void watch(std::size_t index, std::string_view heading);

  // A line that is no row, and may head a section: "## Retired".
  void see_title(std::string_view line);

  std::vector<Remark> about(const Row& row);

 private:
  struct Watched {
    std::size_t index = 0;
    std::string place;
    bool is_about_slices = false;  // "MIG"
    bool is_hedged = false;        // "MIG capable"
    bool is_for_notes = false;     // elsewhere, "MPS" may be a department
  };

  std::vector<Watched> watched_;
  std::string title_;  // quoted, if it is a remark
  bool title_has_rows_ = false;
};

}  // namespace berth::fleet
