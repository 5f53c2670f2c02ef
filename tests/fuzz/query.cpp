#include "net/aws/query.h"

#include "fuzz/fuzz.h"

void berth::fuzz(std::string_view input) {
  auto query = aws::Query::decode(input);
  if (!query) return check_message(query.error().message);

  const aws::Params params = query->params();
  if (const auto count = params.required_integer("MaxCount", 1, 64); count) {
    invariant(*count >= 1 && *count <= 64, "a number is within its bounds");
  } else {
    check_message(count.error().message);
  }
  if (const auto flag = params.boolean("DryRun"); !flag) check_message(flag.error().message);
  if (const auto end = params.time("EndDate"); !end) check_message(end.error().message);
  for (const aws::Params& filter : params.list("Filter")) {
    invariant(filter.texts("Value").empty() || filter.has("Value"), "values come from their own filter");
  }
  if (const auto read = query->check_all_read(); !read) check_message(read.error().message);

  http::Form form = params.take_all();
  invariant(query->check_all_read().has_value(), "take_all() reads everything");
  std::ranges::reverse(form);
  const auto again = aws::Query::decode(http::encode_form(form));
  invariant(again && again->canonical() == query->canonical(), "order and encoding make no difference");
}
