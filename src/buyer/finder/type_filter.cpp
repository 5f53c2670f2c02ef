#include "buyer/finder/type_filter.h"

#include <fmt/format.h>
#include <algorithm>
#include <cctype>

#include "base/core/instance_type.h"
#include "base/core/text.h"
#include "client/hardware.h"

namespace berth::buyer {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  for (const char c : to_lower(text)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      words.back() += c;
    } else {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

// By whole words, so that l4 is not L40S. A name needs no generation: trainium is Trainium2 too.
bool names_device(std::string_view name, std::string_view manufacturer, std::string_view model) {
  const std::vector<std::string> wanted = words_of(name);
  const std::vector<std::string> present = words_of(fmt::format("{} {}", manufacturer, model));
  return !wanted.empty() && std::ranges::all_of(wanted, [&](const std::string& word) {
    return std::ranges::any_of(present, [&](const std::string& candidate) {
      const std::string stem = candidate.substr(0, candidate.find_last_not_of(kDigits) + 1);
      return candidate == word || (stem.size() > 2 && stem == word);
    });
  });
}

}  // namespace

bool TypeFilter::accepts(const client::Hardware& hardware) const {
  const client::Accelerators devices = hardware.accelerators.value_or(client::Accelerators());
  return (accelerators.empty() || has_accelerator(hardware, accelerators)) &&
         devices.count >= min_accelerators && hardware.vcpus >= min_vcpus &&
         static_cast<double>(hardware.memory_mib) >= min_memory_gib * 1024 &&
         (architecture.empty() || std::ranges::count(hardware.architectures, architecture) > 0) &&
         (family.empty() || client::family_of(hardware.instance_type) == family) &&
         (!nested_virtualization || hardware.nested_virtualization);
}

bool has_accelerator(const client::Hardware& hardware, const std::vector<std::string>& names) {
  if (!hardware.accelerators) return false;
  return names.empty() || std::ranges::any_of(names, [&](const std::string& name) {
           return names_device(name, hardware.accelerators->manufacturer, hardware.accelerators->model);
         });
}

bool is_accelerator_name(std::string_view name) {
  return std::ranges::any_of(builtin_instance_types(), [&](const InstanceType& type) {
    return names_device(name, type.accelerator.manufacturer, type.accelerator.model);
  });
}

}  // namespace berth::buyer
