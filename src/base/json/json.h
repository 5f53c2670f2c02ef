#pragma once

// JSON is Boost.JSON's tree. Berth's own documents are structs, which codec.h reads and writes; a View is
// for other people's documents.

#include <boost/json/value.hpp>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/core/result.h"

namespace berth::json {

using Value = boost::json::value;
using Array = boost::json::array;
using Object = boost::json::object;  // keeps the order of its members

// Refuses nesting deeper than 64.
Result<Value> parse(std::string_view text);

// On one line, and indented by two spaces. Boost's own writer would print 0.5 as 5E-1, and pass on broken
// UTF-8 and characters that a terminal obeys; these replace the first and escape the second.
std::string compact(const Value& value);
std::string pretty(const Value& value);

// Looks into a document whose writer leaves out whatever is empty, as Kubernetes does. What is missing, or
// of another kind, reads as empty, zero or false. The document must outlive the view.
//
//   for (const json::View taint : json::View(node)["spec"]["taints"].items()) use(taint["key"].text());
class View {
 public:
  View();
  View(const Value& value) : value_(&value) {}  // NOLINT(google-explicit-constructor)

  View operator[](std::string_view key) const;
  const Value& value() const { return *value_; }
  bool is_null() const { return value_->is_null(); }
  bool boolean() const { return value_->is_bool() && value_->get_bool(); }
  std::int64_t integer() const { return value_->is_int64() ? value_->get_int64() : 0; }
  double real() const { return value_->is_double() ? value_->get_double() : static_cast<double>(integer()); }
  std::string text() const { return value_->is_string() ? std::string(value_->get_string()) : ""; }
  const Array& items() const;
  const Object& members() const;

 private:
  const Value* value_;
};

}  // namespace berth::json
