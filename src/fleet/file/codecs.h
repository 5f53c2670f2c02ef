#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/core/money.h"
#include "base/core/text.h"
#include "base/core/time.h"
#include "base/json/json.h"
#include "fleet/file/yaml_tree.h"

// The parts from which the fleet file's schema is built. Each says both how a value is read and how it is
// written, so the two cannot drift apart.
namespace berth::fleet {

template <typename Value>
struct Codec {
  std::function<Parsed<Value>(const Yaml&)> read;
  std::function<json::Value(const Value&)> write;  // for json::to_yaml(), with Strings::yaml
};

template <typename Value>
using ByName = std::map<std::string, Value, std::less<>>;

Parsed<std::string_view> read_scalar(const Yaml& value);

// A list's items. One value alone counts as a list of one, and no value as a list of none.
std::vector<const Yaml*> items_of(const Yaml& value);

// Checks that `value` is a map, or empty.
Parsed<> expect_map(const Yaml& value);

// The line of `key` in a map, or the map's own line if it has no such key.
int line_of(const Yaml& map, std::string_view key);

// 800 as "0.8".
std::string format_permille(int permille);

// Quotes the text if YAML needs that.
json::Value write_text(const std::string& text);

Codec<std::string> name_codec();
Codec<std::string> place_codec();
Codec<std::string> text_codec(std::size_t longest);  // one line
Codec<std::string> choice_codec(std::vector<std::string> choices);
Codec<bool> flag_codec();
Codec<int> integer_codec(int least, int most);
Codec<int> permille_codec(int least, int most);  // written as a multiple: 0.8 is 800
Codec<std::int64_t> gib_codec();                 // written in GiB, held in MiB
Codec<Money> money_codec();
Codec<Money> price_codec();  // per hour
Codec<Duration> duration_codec(Duration least, Duration most);
Codec<Duration> time_of_day_codec();
Codec<std::string> time_zone_codec();

// The word "none" stands for no value.
template <typename Value>
Codec<std::optional<Value>> optional_codec(const Codec<Value>& codec) {
  return {[codec](const Yaml& value) -> Parsed<std::optional<Value>> {
            if (to_lower(BERTH_TRY(read_scalar(value))) == "none") return std::optional<Value>();
            return std::optional(BERTH_TRY(codec.read(value)));
          },
          [codec](const std::optional<Value>& value) {
            return value ? codec.write(*value) : json::Value("none");
          }};
}

// An enumeration whose values, from `first` on, have these names.
template <typename Enum>
Codec<Enum> enum_codec(Enum first, const std::vector<std::string>& names) {
  const auto offset = static_cast<std::size_t>(first);
  return {[=](const Yaml& value) -> Parsed<Enum> {
            const std::string name = BERTH_TRY(choice_codec(names).read(value));
            return static_cast<Enum>(offset + (std::ranges::find(names, name) - names.begin()));
          },
          [=](const Enum& value) { return json::Value(names.at(static_cast<std::size_t>(value) - offset)); }};
}

template <typename Container, typename Item>
Codec<Container> list_codec(const Codec<Item>& codec) {
  return {[codec](const Yaml& value) -> Parsed<Container> {
            if (value.kind == Yaml::Kind::empty) return fault(value.line, "give a list; [] is one of none");
            Container items;
            for (const Yaml* item : items_of(value)) items.insert(items.end(), BERTH_TRY(codec.read(*item)));
            return items;
          },
          [codec](const Container& items) {
            std::vector<std::string> written;
            written.reserve(items.size());
            for (const auto& item : items) written.emplace_back(codec.write(item).as_string());
            return json::Value("[" + join(written, ", ") + "]");
          }};
}

// Puts the key in front of a fault found in its value.
template <typename Value>
Parsed<Value> under_key(std::string_view key, Parsed<Value> parsed) {
  if (!parsed) return fault(parsed.error().line, "{}: {}", key, parsed.error().message);
  return parsed;
}

// A map whose keys are the user's own.
template <typename Value>
Codec<ByName<Value>> map_codec(const Codec<std::string>& key_codec, const Codec<Value>& codec) {
  return {[=](const Yaml& map) -> Parsed<ByName<Value>> {
            BERTH_TRY(expect_map(map));
            ByName<Value> values;
            for (const auto& entry : map.entries) {
              const Yaml key{.kind = Yaml::Kind::scalar, .line = entry.line, .text = entry.key};
              const std::string name = BERTH_TRY(key_codec.read(key));
              values[name] = BERTH_TRY(under_key(name, codec.read(*entry.value)));
            }
            return values;
          },
          [=](const ByName<Value>& values) {
            json::Object map;
            for (const auto& [name, value] : values)
              map[key_codec.write(name).as_string()] = codec.write(value);
            return map;
          }};
}

enum class Need : std::uint8_t { optional, required };

// One key of a map whose keys are fixed.
template <typename Record>
struct Field {
  std::string key;
  Need need;
  std::function<Parsed<>(const Yaml&, Record&)> read;
  std::function<json::Value(const Record&)> write;
};

template <typename Record>
using Fields = std::vector<Field<Record>>;

template <typename Record, typename Value>
Field<Record> field(std::string key, Value Record::* member, const Codec<Value>& codec,
                    Need need = Need::optional) {
  return {std::move(key), need,
          [member, read = codec.read](const Yaml& value, Record& record) -> Parsed<> {
            record.*member = BERTH_TRY(read(value));
            return {};
          },
          [member, write = codec.write](const Record& record) { return write(record.*member); }};
}

tl::unexpected<Fault> unknown_key(const Yaml::Entry& entry, const std::vector<std::string>& keys);

// Keys that the map leaves out keep the record's defaults.
template <typename Record>
Parsed<Record> read_record(const Yaml& map, const Fields<Record>& fields) {
  BERTH_TRY(expect_map(map));
  Record record{};
  for (const auto& entry : map.entries) {
    const auto known = std::ranges::find(fields, entry.key, &Field<Record>::key);
    if (known == fields.end()) {
      std::vector<std::string> keys(fields.size());
      std::ranges::transform(fields, keys.begin(), &Field<Record>::key);
      return unknown_key(entry, keys);
    }
    BERTH_TRY(under_key(entry.key, known->read(*entry.value, record)));
  }
  for (const auto& each : fields) {
    if (each.need == Need::required && std::ranges::count(map.entries, each.key, &Yaml::Entry::key) == 0) {
      return fault(map.line, "'{}' is missing; add it", each.key);
    }
  }
  return record;
}

// Each field that is required or differs from its default.
template <typename Record>
json::Object write_record(const Record& record, const Fields<Record>& fields) {
  const Record defaults{};
  json::Object entries;
  for (const auto& each : fields) {
    json::Value value = each.write(record);
    if (each.need == Need::required || value != each.write(defaults)) entries[each.key] = std::move(value);
  }
  return entries;
}

}  // namespace berth::fleet
