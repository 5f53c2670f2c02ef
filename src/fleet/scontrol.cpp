#include "fleet/scontrol.h"

#include <algorithm>
#include <array>

#include "base/core/text.h"

namespace berth::fleet {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::size_t kMostScontrolFields = 200'000;  // a reservation of cores has two for each node

// The fields that hold people's text, and all that Slurm prints after them.
constexpr std::array<std::string_view, 3> kFreeTextKeys{"Reason", "Comment", "Extra"};
constexpr std::array<std::string_view, 7> kLastKeys{
    "Comment", "Extra", "InstanceId", "InstanceType", "ReservationName", "TLSCertLastRenewal", "Topology"};

// The KEY of a word such as "KEY=VALUE", or else nothing.
std::string_view key_in(std::string_view word) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_of_key = [&](char c) {
    return is_capital(c) || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_';
  };
  const auto end = std::ranges::find_if_not(word, is_of_key);
  if (end == word.end() || *end != '=' || !is_capital(word.front())) return {};
  return {word.begin(), end};
}

template <typename Keys>
bool is_among(std::string_view key, const Keys& keys) {
  return std::ranges::find(keys, key) != keys.end();
}

}  // namespace

bool ScontrolRecord::has(std::string_view key) const {
  return std::ranges::any_of(fields, [&](const auto& field) { return field.first == key; });
}

Result<std::string_view> ScontrolRecord::get(std::string_view key) const {
  if (!has(key)) return fail("{} has no {}", quote(name()), key);
  return get_or_empty(key);
}

Result<std::string_view> ScontrolRecord::get_or_empty(std::string_view key) const {
  const std::string_view* found = nullptr;
  for (const auto& [other, value] : fields) {
    if (other != key) continue;
    if (found != nullptr) return fail("{} has {} twice", quote(name()), key);
    found = &value;
  }
  return found == nullptr || *found == "(null)" ? std::string_view{} : *found;
}

Result<std::vector<ScontrolRecord>> read_scontrol(std::string_view text, std::string_view first_key) {
  std::vector<ScontrolRecord> records;
  if (trim(text) == "No reservations in the system") return records;
  std::size_t line = 1;
  bool is_in_free_text = false;
  for (std::size_t end = 0;;) {
    const std::size_t start = text.find_first_not_of(kSpaces, end);
    if (start == std::string_view::npos) return records;
    line += static_cast<std::size_t>(std::ranges::count(text.substr(end, start - end), '\n'));
    end = std::min(text.find_first_of(kSpaces, start), text.size());
    const std::string_view word = text.substr(start, end - start);
    const std::string_view key = key_in(word);

    if (key == first_key && (start == 0 || text[start - 1] == '\n')) {
      if (word.size() == key.size() + 1) return fail("line {} has no name after {}=", line, key);
      records.push_back({.line = line});
      is_in_free_text = false;
    }
    if (records.empty()) return fail("line {} starts with {}, not with {}=", line, quote(word), first_key);

    auto& fields = records.back().fields;
    if (key.empty() || (is_in_free_text && (!is_among(key, kLastKeys) || records.back().has(key)))) {
      std::string_view& value = fields.back().second;
      value = trim({value.begin(), word.end()});
      continue;
    }
    if (fields.size() == kMostScontrolFields) return fail("line {} has too many fields", line);
    fields.emplace_back(key, word.substr(key.size() + 1));
    is_in_free_text = is_in_free_text || is_among(key, kFreeTextKeys);
  }
}

}  // namespace berth::fleet
