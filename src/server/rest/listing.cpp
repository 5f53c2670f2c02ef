#include "server/rest/listing.h"

namespace berth::server::rest {

void ListWriter::add(const json::Value& item) {
  if (count_++ > 0) text_ += ',';
  text_ += json::compact(item);
}

std::string ListWriter::finish(const json::Object& other_members) {
  text_ += other_members.empty() ? "]}" : "]," + json::compact(other_members).substr(1);
  return std::move(text_);
}

}  // namespace berth::server::rest
