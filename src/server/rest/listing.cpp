#include "server/rest/listing.h"

namespace berth::server::rest {
namespace {

// No less than the value's length as text, but for escapes of control characters.
std::size_t length_of(const Json& value) {
  constexpr std::size_t kLongestNumber = 24;
  const bool is_number = value.kind() == Json::Kind::integer || value.kind() == Json::Kind::real;
  std::size_t bytes = is_number ? kLongestNumber : value.text().size() + sizeof "false";
  bytes += static_cast<std::size_t>(
      std::ranges::count_if(value.text(), [](char letter) { return letter == '"' || letter == '\\'; }));
  for (const Json& item : value.items()) bytes += length_of(item);
  for (const auto& [name, member] : value.members()) bytes += name.size() + length_of(member);
  return bytes;
}

}  // namespace

Answer read_page(Reader& reader, std::string_view name, const store::Page& page, const Producer& produce) {
  Json::Array items;
  std::size_t bytes = 0;
  ledger::Serial last = page.after;
  bool more = false;
  BERTH_TRY(reader.scan<Item>(produce, [&](const Item& item) {
    more = items.size() == page.limit || bytes >= kFullPageBytes;
    if (more) return false;
    last = item.position;
    bytes += length_of(item.json);
    items.push_back(std::move(item.json));
    return true;
  }));
  Json reply = Json::object();
  reply.set(name, std::move(items)).set("next", more ? Json(std::to_string(last)) : Json());
  return reply;
}

ApiResult<Json::Array> read_all(Reader& reader, const Producer& produce) {
  Json::Array items;
  BERTH_TRY(reader.scan<Item>(produce, [&](const Item& item) {
    items.push_back(std::move(item.json));
    return true;
  }));
  return items;
}

Answer read_whole(Reader& reader, std::string_view name, const Producer& produce) {
  Json reply = Json::object();
  reply.set(name, BERTH_TRY(read_all(reader, produce)));
  return reply;
}

}  // namespace berth::server::rest
