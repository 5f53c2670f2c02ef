#include "client/ec2_call.h"

#include <set>

namespace berth::client {

Ec2Call::Ec2Call(const Region& region, std::string_view action)
    : connection_(*region.connection_),
      call_{.service = "ec2",
            .region = region.name(),
            .action = std::string(action),
            .deadline = region.deadline()},
      query_(action, aws::kEc2Version) {}

Ec2Call& Ec2Call::text_if_any(std::string_view name, std::string_view value) {
  if (!value.empty()) query_.text(name, value);
  return *this;
}

Ec2Call& Ec2Call::time_if_any(std::string_view name, std::optional<Time> value) {
  if (value) query_.time(name, *value);
  return *this;
}

Ec2Call& Ec2Call::filters(const Filters& filters) {
  for (const Filter& filter : filters) {
    if (!filter.values.empty()) query_.filter(filter.name, filter.values);
  }
  return *this;
}

Ec2Call& Ec2Call::tags(std::string_view list, const Tags& tags) {
  for (int index = 1; const auto& [key, value] : tags) {
    const std::string tag = fmt::format("{}.{}", list, index++);
    query_.text(tag + ".Key", key).text(tag + ".Value", value);
  }
  return *this;
}

Ec2Call& Ec2Call::tag_specification(std::string_view list, std::string_view resource_type, const Tags& tags) {
  if (tags.empty()) return *this;
  query_.text(fmt::format("{}.1.ResourceType", list), resource_type);
  return this->tags(fmt::format("{}.1.Tag", list), tags);
}

Ec2Call& Ec2Call::as_search(SearchPriority priority) {
  call_.search = priority;
  return *this;
}

Outcome<aws::XmlDocument> Ec2Call::send(const aws::QueryWriter& query) {
  call_.request = query.request("");
  call_.request.url = '/';
  http::Response response = BERTH_TRY(connection_.send(call_));
  Result<aws::XmlDocument> document = aws::XmlDocument::parse(std::move(response.body));
  // A proxy's page may be well-formed XML, and would otherwise read as an empty list.
  if (!document || document->root().name() != call_.action + "Response")
    return garbled("it is not EC2's XML");
  return *std::move(document);
}

Outcome<> Ec2Call::read_each(std::string_view set, const std::function<void(aws::XmlNode)>& take) {
  std::set<std::string> tokens;
  aws::QueryWriter query = query_;
  while (true) {
    const aws::XmlDocument page = BERTH_TRY(send(query));
    for (const aws::XmlNode item : page.root().items(set)) take(item);
    const std::string token = page.root().text("nextToken");
    if (token.empty()) return {};
    if (!tokens.insert(token).second) return garbled("its pages go round in a circle");
    query = query_;
    query.text("NextToken", token);
  }
}

Outcome<> Ec2Call::change(Effect effect, bool dry_run, const std::function<bool(aws::XmlNode)>& take) {
  call_.effect = dry_run ? Effect::reads : effect;
  if (dry_run) query_.boolean("DryRun", true);
  const Outcome<aws::XmlDocument> reply = send(query_);
  if (dry_run && reply) {
    return Failure{Failure::Kind::outcome_unknown, "",
                   "the server ignored DryRun, and may have made the change"};
  }
  if (dry_run && reply.error().code == "DryRunOperation") return {};
  if (!reply) return reply.error();
  if (!take(reply->root())) return garbled("it does not confirm the change");
  return {};
}

}  // namespace berth::client
