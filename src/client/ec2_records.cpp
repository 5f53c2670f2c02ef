#include "client/ec2_records.h"

#include <algorithm>

#include "base/core/money.h"
#include "berth/client.h"
#include "client/ec2_call.h"

namespace berth::client {

using aws::XmlNode;

int count_in(XmlNode node, std::string_view name) {
  return static_cast<int>(std::clamp<std::int64_t>(node.integer(name).value_or(0), 0, kMaxCount));
}

bool not_refused(XmlNode root) {
  return root.boolean("return").value_or(true);
}

std::optional<std::int64_t> read_micros(std::string_view text) {
  const auto dot = text.find('.');
  const std::size_t kept = dot == std::string_view::npos ? text.size() : std::min(text.size(), dot + 7);
  const std::string_view rest = text.substr(kept);
  const Result<Money> amount = parse_money(text.substr(0, kept));
  if (!amount || rest.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  return amount->micros + (rest.find_first_not_of('0') == std::string_view::npos ? 0 : 1);
}

Tags read_tags(XmlNode item) {
  Tags tags;
  for (const XmlNode tag : item.items("tagSet")) tags[tag.text("key")] = tag.text("value");
  return tags;
}

Outcome<> Region::create_tags(const std::string& resource_id, const Tags& tags) const {
  return Ec2Call(*this, "CreateTags")
      .text_if_any("ResourceId.1", resource_id)
      .tags("Tag", tags)
      .change(Effect::settles, false, not_refused);
}

Outcome<> Region::delete_tags(const std::string& resource_id, const std::vector<std::string>& keys) const {
  if (keys.empty()) return {};  // EC2 would delete every tag.
  Ec2Call call(*this, "DeleteTags");
  call.text_if_any("ResourceId.1", resource_id);
  for (int index = 1; const std::string& key : keys)
    call.query().text(fmt::format("Tag.{}.Key", index++), key);
  return call.change(Effect::settles, false, not_refused);
}

}  // namespace berth::client
