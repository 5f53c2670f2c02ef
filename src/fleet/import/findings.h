#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/fault.h"

namespace berth::fleet {

// What there is to say about an inventory, gathered so that one run says all of it.
class Findings {
 public:
  // How the inventory was read, as a sentence.
  void note(std::string text) { notes_.push_back(std::move(text)); }

  void warn(std::string text) { warnings_.push_back(std::move(text)); }

  // Nodes with the same `trait` share a warning: "2 nodes with no GPUs, so left out: 'a', 'b'".
  // `nodes` is a name, or a range that stands for `count`. A `detail` follows it in brackets.
  void warn_of(std::string_view nodes, const std::string& trait, std::string_view detail = {},
               std::size_t count = 1);

  // The import will fail, but reading goes on.
  void refuse(Fault fault);

  bool refused() const { return !faults_.empty(); }
  bool is_full() const { return faults_.size() == kMostFaults; }
  const std::vector<std::string>& notes() const { return notes_; }
  std::vector<std::string> warnings() const;

  // A line for each fault, in the order of the file, and then the notes and warnings.
  Error refusal(std::string_view file_name) const;

 private:
  static constexpr std::size_t kMostFaults = 200;

  struct Group {
    std::size_t count = 0;
    std::vector<std::string> nodes;
  };

  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
  std::map<std::string, Group> groups_;  // by trait
  std::vector<Fault> faults_;
};

}  // namespace berth::fleet
