#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "client/connection.h"
#include "net/aws/query.h"
#include "net/aws/xml_reader.h"

namespace berth::client {

// One call of EC2's Query protocol: add its parameters, then read() or change().
class Ec2Call {
 public:
  Ec2Call(const Region& region, std::string_view action);

  aws::QueryWriter& query() { return query_; }
  Ec2Call& text_if_any(std::string_view name, std::string_view value);
  Ec2Call& time_if_any(std::string_view name, std::optional<Time> value);
  Ec2Call& filters(const Filters& filters);
  Ec2Call& tags(std::string_view list, const Tags& tags);
  Ec2Call& tag_specification(std::string_view list, std::string_view resource_type, const Tags& tags);
  Ec2Call& as_search(SearchPriority priority);

  // Hands over each entry of the list called `set`, from every page.
  Outcome<> read_each(std::string_view set, const std::function<void(aws::XmlNode)>& take);

  template <typename Parse>
  auto read(std::string_view set, Parse parse) -> Outcome<std::vector<decltype(parse(aws::XmlNode()))>> {
    std::vector<decltype(parse(aws::XmlNode()))> records;
    BERTH_TRY(read_each(set, [&](aws::XmlNode item) { records.push_back(parse(item)); }));
    return records;
  }

  // Hands the reply's root to `take`, which says whether it holds what it should. A dry run that would
  // have been allowed succeeds without calling it.
  Outcome<> change(Effect effect, bool dry_run, const std::function<bool(aws::XmlNode)>& take);

  Failure garbled(std::string_view why) const { return client::garbled(call_, why); }

 private:
  Outcome<aws::XmlDocument> send(const aws::QueryWriter& query);

  Connection& connection_;
  Call call_;
  aws::QueryWriter query_;
};

}  // namespace berth::client
