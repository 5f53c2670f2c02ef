#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "berth/records.h"

namespace berth::buyer {

// What `search` asks of a type's hardware. Empty and zero fields ask nothing.
struct TypeFilter {
  std::vector<std::string> accelerators;  // any of them
  int min_accelerators = 0;
  std::string architecture;
  std::string family;
  int min_vcpus = 0;
  double min_memory_gib = 0;
  bool nested_virtualization = false;

  bool accepts(const client::Hardware& hardware) const;
};

// Whether the type has an accelerator that one of `names` stands for. With no names, any will do.
bool has_accelerator(const client::Hardware& hardware, const std::vector<std::string>& names);

// Whether `name` stands for the accelerator of one of EC2's types: "h100", "trainium", "nvidia".
bool is_accelerator_name(std::string_view name);

}  // namespace berth::buyer
