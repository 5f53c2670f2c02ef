#include "net/aws/xml_reader.h"

#include <pugixml.hpp>
#include <utility>

#include "base/core/text.h"

namespace berth::aws {
namespace {

pugi::xml_node unwrap(void* node) {
  return pugi::xml_node(static_cast<pugi::xml_node_struct*>(node));
}

}  // namespace

std::string_view XmlNode::name() const {
  return unwrap(node_).name();
}

std::string_view XmlNode::text() const {
  return unwrap(node_).text().get();
}

XmlNode XmlNode::child(std::string_view name) const {
  auto node = unwrap(node_).first_child();
  while (!node.empty() && name != node.name()) node = node.next_sibling();
  return XmlNode(node.internal_object());
}

std::vector<XmlNode> XmlNode::children() const {
  std::vector<XmlNode> nodes;
  for (const auto node : unwrap(node_).children()) {
    if (node.type() == pugi::node_element) nodes.push_back(XmlNode(node.internal_object()));
  }
  return nodes;
}

std::vector<std::string> XmlNode::texts(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto item : items(name)) values.emplace_back(item.text());
  return values;
}

std::optional<std::int64_t> XmlNode::integer(std::string_view name) const {
  return parse_integer(trim(child(name).text()));
}

std::optional<double> XmlNode::number(std::string_view name) const {
  return parse_real(trim(child(name).text()));
}

std::optional<bool> XmlNode::boolean(std::string_view name) const {
  const std::string word = to_lower(trim(child(name).text()));
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true";
}

std::optional<Time> XmlNode::time(std::string_view name) const {
  const std::string_view stamp = trim(child(name).text());
  if (stamp.empty()) return std::nullopt;
  const auto parsed = parse_time(stamp);
  return parsed ? std::optional(*parsed) : std::nullopt;
}

struct XmlDocument::Tree {
  std::string text;
  pugi::xml_document document;
};

Result<XmlDocument> XmlDocument::parse(std::string text) {
  // A value that is all spaces is kept; storing values in their elements halves the number of nodes.
  constexpr unsigned kOptions = pugi::parse_default | pugi::parse_ws_pcdata_single | pugi::parse_embed_pcdata;
  auto tree = std::make_shared<Tree>();
  tree->text = std::move(text);
  const auto parsed =
      tree->document.load_buffer_inplace(tree->text.data(), tree->text.size(), kOptions, pugi::encoding_utf8);
  if (!parsed)
    return fail("the reply is not XML: {} at byte {}", to_lower(parsed.description()), parsed.offset);
  XmlDocument document;
  document.tree_ = std::move(tree);
  return document;
}

XmlNode XmlDocument::root() const {
  return tree_ ? XmlNode(tree_->document.document_element().internal_object()) : XmlNode();
}

}  // namespace berth::aws
