#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/core/time.h"

namespace berth::aws {

// An element, or the lack of one, which has no text and no children: so lookups can be chained. It and
// its views are valid while the XmlDocument lives.
class XmlNode {
 public:
  XmlNode() = default;

  explicit operator bool() const { return node_ != nullptr; }
  std::string_view name() const;
  std::string_view text() const;

  // The first child of that name.
  XmlNode child(std::string_view name) const;
  std::vector<XmlNode> children() const;

  // The entries of the list called `name`, whether they are <item> or <member>.
  std::vector<XmlNode> items(std::string_view name) const { return child(name).children(); }

  // A child's value: empty, or nothing, if it is missing or of another type.
  std::string text(std::string_view name) const { return std::string(child(name).text()); }
  std::vector<std::string> texts(std::string_view name) const;
  std::optional<std::int64_t> integer(std::string_view name) const;
  std::optional<double> number(std::string_view name) const;
  std::optional<bool> boolean(std::string_view name) const;
  std::optional<Time> time(std::string_view name) const;

 private:
  friend class XmlDocument;
  explicit XmlNode(void* node) : node_(node) {}

  void* node_ = nullptr;
};

class XmlDocument {
 public:
  // Parses in place, so move the text in. Expands no entities but XML's own.
  static Result<XmlDocument> parse(std::string text);

  XmlNode root() const;

 private:
  struct Tree;
  std::shared_ptr<const Tree> tree_;
};

}  // namespace berth::aws
