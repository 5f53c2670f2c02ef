// The input is a request's target, a line for each header, an empty line, and a body.

#include "net/aws/sigv4.h"

#include "fuzz/fuzz.h"
#include "net/http/url.h"

namespace berth {
namespace {

constexpr Time kNow{Duration{1'798'761'600}};  // 2027-01-01

bool is_accepted(const http::Request& request, std::string_view target, std::string_view secret) {
  const auto authorization = aws::parse_authorization(request.headers);
  if (!authorization) {
    check_message(authorization.error().message);
    return false;
  }
  const std::size_t mark = std::min(target.find('?'), target.size());
  const aws::RequestView view{request.method, target.substr(0, mark),
                              target.substr(std::min(mark + 1, target.size())), request.headers,
                              request.body};
  const auto verified = aws::verify(*authorization, view, secret, kNow);
  if (!verified) check_message(verified.error().message);
  return verified.has_value();
}

}  // namespace

void fuzz(std::string_view input) {
  const std::string target(take_line(input));
  http::Request request{.method = "POST", .url = "http://127.0.0.1/" + target};
  for (auto line = take_line(input); !line.empty(); line = take_line(input)) {
    const std::size_t colon = std::min(line.find(':'), line.size() - 1);
    request.headers.push_back(
        {std::string(line.substr(0, colon)), std::string(trim(line.substr(colon + 1)))});
  }
  request.body = input;
  invariant(!is_accepted(request, "/" + target, "secret"), "no signature is right without the secret");

  const auto url = http::parse_url(request.url);
  const auto is_valid = [](const http::Header& header) { return http::is_valid(header); };
  if (!url || !std::ranges::all_of(request.headers, is_valid)) return;
  if (!aws::sign(request, {"AKIDEXAMPLE", "secret"}, "us-east-1", "ec2", kNow)) return;
  invariant(is_accepted(request, url->target(), "secret"), "what is signed is accepted");
  request.body += ' ';
  invariant(!is_accepted(request, url->target(), "secret"), "a changed body is refused");
}

}  // namespace berth
