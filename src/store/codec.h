#pragma once

// How values become a row's bytes. Each row ends in a checksum, since neither engine notices a changed byte.
//
//   integer, time, money   a zigzag varint          text, enumeration   its length, then its bytes or name
//   list, set, map         a count, then each       variant, optional   which one, then the value
//   struct                 a count, then each field that fields_of() lists
//
// A row that was written with fewer fields leaves the rest at their defaults. So add fields at the end of a
// list, and never reorder one. JSON would be kinder to the eye, but cannot hold every byte, and parsing it
// would be most of a restart.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "base/core/money.h"
#include "base/core/time.h"
#include "ledger/model/names.h"

namespace berth::store {

// Specialise it with BERTH_STORED_FIELDS, inside this namespace.
template <typename T>
struct Stored;

template <>
struct Stored<std::monostate> {
  static auto fields_of(std::monostate /*nothing*/) { return std::tie(); }
};

#define BERTH_STORED_FIELDS(Type, ...)                                                              \
  template <>                                                                                       \
  struct Stored<Type> {                                                                             \
    static auto fields_of(auto& it) {                                                               \
      return std::tie(__VA_ARGS__);                                                                 \
    }                                                                                               \
  };                                                                                                \
  static_assert(detail::kHasFields<Type, std::tuple_size_v<decltype(Stored<Type>::fields_of(        \
                                             std::declval<std::add_lvalue_reference_t<Type>>()))>>, \
                "every field must be stored: add new ones at the end of the list")

namespace detail {

struct AnyField {
  template <typename T>
  operator T() const;  // NOLINT(google-explicit-constructor)
};

template <typename T, std::size_t... Index>
constexpr bool takes(std::index_sequence<Index...> /*fields*/) {
  return requires { T{std::conditional_t<Index == Index + 1, void, AnyField>{}...}; };
}

template <typename T, std::size_t Count>
constexpr bool kHasFields = !takes<T>(std::make_index_sequence<Count + 1>());

template <typename T, template <typename...> typename Template>
constexpr bool kIs = false;
template <template <typename...> typename Template, typename... Arguments>
constexpr bool kIs<Template<Arguments...>, Template> = true;

template <typename T>
concept Listed = requires(T value) { Stored<T>::fields_of(value); };

// The one enumeration that the ledger has no words for.
template <typename T>
concept Numeric = std::is_integral_v<T> || std::is_same_v<T, AcceleratorKind>;

class Encoder {
 public:
  template <typename T>
  void put(const T& value) {
    if constexpr (Numeric<T>) {
      put_number(static_cast<std::int64_t>(value));
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      put(value.size());
      bytes_ += value;
    } else if constexpr (std::is_enum_v<T>) {
      put(ledger::name_of(value));
    } else if constexpr (std::is_same_v<T, Time>) {
      put(value.time_since_epoch());
    } else if constexpr (std::is_same_v<T, Duration>) {
      put(value.count());
    } else if constexpr (std::is_same_v<T, Money>) {
      put(value.micros);
    } else if constexpr (std::is_same_v<T, MoneySum>) {
      put(value.halves());
    } else if constexpr (Listed<T>) {
      std::apply([this](const auto&... field) { put(sizeof...(field)), (put(field), ...); },
                 Stored<T>::fields_of(value));
    } else if constexpr (kIs<T, std::pair>) {
      put(value.first);
      put(value.second);
    } else if constexpr (kIs<T, std::optional>) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (kIs<T, std::variant>) {
      put(value.index());
      std::visit([this](const auto& held) { this->put(held); }, value);
    } else {
      put(value.size());
      for (const auto& item : value) put(item);
    }
  }

  std::string finish() &&;

 private:
  void put_number(std::int64_t number);

  std::string bytes_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view row);

  template <typename T>
  void get(T& value) {
    if constexpr (Numeric<T>) {
      value = static_cast<T>(number());
    } else if constexpr (std::is_base_of_v<std::string, T>) {
      value.assign(text());
    } else if constexpr (std::is_enum_v<T>) {
      const auto parsed = ledger::parse_name<T>(text());
      value = parsed.value_or(T{});
      if (!parsed) give_up();
    } else if constexpr (std::is_same_v<T, Time> || std::is_same_v<T, Duration>) {
      value = T(Duration(number()));
    } else if constexpr (std::is_same_v<T, Money>) {
      value.micros = number();
    } else if constexpr (std::is_same_v<T, MoneySum>) {
      std::pair<std::int64_t, std::int64_t> halves;
      get(halves);
      value = MoneySum::from_halves(halves);
    } else if constexpr (Listed<T>) {
      std::size_t left = count();
      std::apply([&](auto&... field) { ((left > 0 ? (--left, get(field)) : void()), ...); },
                 Stored<T>::fields_of(value));
      if (left > 0) give_up();
    } else if constexpr (kIs<T, std::pair>) {
      get(value.first);
      get(value.second);
    } else if constexpr (kIs<T, std::optional>) {
      value.reset();
      if (number() != 0) get(value.emplace());
    } else if constexpr (kIs<T, std::variant>) {
      get_alternative(value, number());
    } else if constexpr (kIs<T, std::map>) {
      get_items<std::pair<typename T::key_type, typename T::mapped_type>>(value);
    } else {
      get_items<typename T::value_type>(value);
    }
  }

  bool read_whole() const { return sound_ && rest_.empty(); }

 private:
  template <typename Item, typename Items>
  void get_items(Items& items) {
    items.clear();
    for (std::size_t left = count(); left > 0; --left) {
      Item item{};
      get(item);
      items.insert(items.end(), std::move(item));
    }
  }

  template <std::size_t Index = 0, typename Variant>
  void get_alternative(Variant& value, std::int64_t which) {
    if constexpr (Index == std::variant_size_v<Variant>) {
      give_up();
    } else if (which == Index) {
      get(value.template emplace<Index>());
    } else {
      get_alternative<Index + 1>(value, which);
    }
  }

  std::int64_t number();
  std::size_t count();  // of things that each take a byte or more
  std::string_view text();
  void give_up();

  std::string_view rest_;
  bool sound_ = true;
};

}  // namespace detail

template <typename T>
std::string encode(const T& value) {
  detail::Encoder encoder;
  encoder.put(value);
  return std::move(encoder).finish();
}

// Nothing if the bytes are not as they were written.
template <typename T>
std::optional<T> decode(std::string_view row) {
  detail::Decoder decoder(row);
  std::optional<T> value(std::in_place);
  decoder.get(*value);
  if (!decoder.read_whole()) value.reset();
  return value;
}

}  // namespace berth::store
