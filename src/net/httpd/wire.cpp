#include "net/httpd/wire.h"

#include <algorithm>
#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/version.hpp>
#include <ctime>
#include <limits>
#include <utility>

#include "base/os/log.h"

namespace berth::httpd {
namespace {

namespace beast = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr int kHttp11 = 11;

const std::string& http_date() {
  thread_local std::time_t cached_second = 0;
  thread_local std::string text;
  if (const std::time_t now = std::time(nullptr); std::exchange(cached_second, now) != now) {
    std::tm parts{};
    ::gmtime_r(&now, &parts);
    std::array<char, 64> buffer{};
    text.assign(buffer.data(),
                std::strftime(buffer.data(), buffer.size(), "%a, %d %b %Y %H:%M:%S GMT", &parts));
  }
  return text;
}

bool is_framing_header(std::string_view name) {
  return std::ranges::any_of(
      std::array<std::string_view, 3>{"Content-Length", "Transfer-Encoding", "Connection"},
      [name](auto framing) { return http::equal_ignoring_case(name, framing); });
}

Output format_valid_response(Response response, Framing framing, bool is_stream) {
  const std::string_view reason = beast::obsolete_reason(static_cast<beast::status>(response.status));
  std::string text = fmt::format("HTTP/1.1 {} {}\r\nDate: {}\r\n", response.status, reason, http_date());
  constexpr std::size_t kTypicalHeadBytes = 512;
  constexpr std::size_t kLargestCopiedBody = std::size_t{256} << 10;
  const bool copies = response.body.size() <= kLargestCopiedBody;
  text.reserve(kTypicalHeadBytes + (copies ? response.body.size() : 0));
  for (const auto& [name, value] : response.headers) {
    if (!is_framing_header(name)) text.append(name).append(": ").append(value).append("\r\n");
  }
  const bool has_body = response.status != 204 && response.status != 304;
  if (is_stream && framing.can_chunk) text += "Transfer-Encoding: chunked\r\n";
  if (!is_stream && has_body) text += fmt::format("Content-Length: {}\r\n", response.body.size());
  text += framing.keep_alive ? "Connection: keep-alive\r\n\r\n" : "Connection: close\r\n\r\n";
  if (!has_body || framing.head_only) response.body.clear();
  if (copies) text += std::exchange(response.body, {});
  return {std::move(text), std::move(response.body)};
}

}  // namespace

// Fills a Request straight from Beast's callbacks.
class RequestReader::Parser final : public beast::basic_parser<true> {
 public:
  ParsedRequest take() {
    const Framing framing{keep_alive(), request_.method == "HEAD", version_ >= kHttp11};
    return {std::move(request_), framing};
  }

  bool take_expectation() { return is_header_done() && std::exchange(expects_continue_, false); }

  const Request& so_far() const { return request_; }

  // The least that the body will come to.
  std::uint64_t announced_bytes() const {
    return is_header_done() ? content_length().value_or(chunked_bytes_) : 0;
  }

 private:
  void on_request_impl(beast::verb /*verb*/, Text method, Text target, int version,
                       error_code& error) override {
    const std::string_view whole = target;
    const auto mark = whole.find('?');
    request_.method = std::string_view(method);
    request_.path = whole.substr(0, mark);
    if (mark != std::string_view::npos) request_.query = whole.substr(mark + 1);
    version_ = version;
    if (!whole.starts_with('/')) error = beast::error::bad_target;
  }

  void on_field_impl(beast::field field, Text name, Text value, error_code& error) override {
    // A trailer must not pass for a header that a proxy in front has vetted.
    if (is_header_done()) return;
    if (field == beast::field::host) ++hosts_;
    if (field == beast::field::expect) {
      expects_continue_ = version_ >= kHttp11 && http::equal_ignoring_case(value, "100-continue");
    }
    // Beast would read the body of any other coding as the next request.
    if (field == beast::field::transfer_encoding && !http::equal_ignoring_case(value, "chunked")) {
      error = beast::error::bad_transfer_encoding;
    }
    request_.headers.push_back({std::string(name), std::string(value)});
  }

#if BOOST_VERSION >= 109000
  // From this version on, trailers come here instead.
  void on_trailer_field_impl(beast::field /*field*/, Text /*name*/, Text /*value*/,
                             error_code& /*error*/) override {}
#endif

  void on_header_impl(error_code& error) override {
    if (hosts_ > 1 || (hosts_ == 0 && version_ >= kHttp11)) error = beast::error::bad_field;
  }

  std::size_t on_body_impl(Text piece, error_code& /*error*/) override {
    request_.body += std::string_view(piece);
    return piece.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text piece, error_code& error) override {
    return on_body_impl(piece, error);
  }

  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/, error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t size, Text /*extensions*/, error_code& /*error*/) override {
    chunked_bytes_ += std::min(size, ~chunked_bytes_);
  }
  void on_finish_impl(error_code& /*error*/) override {}

  Request request_;
  std::uint64_t chunked_bytes_ = 0;
  int version_ = kHttp11;
  int hosts_ = 0;
  bool expects_continue_ = false;
};

RequestReader::RequestReader(const Limits& limits) : limits_(limits) {}
RequestReader::~RequestReader() = default;

Result<std::optional<ParsedRequest>, Response> RequestReader::next() {
  const auto too_long = [this] {
    return tl::unexpected(refusal(431, fmt::format("The headers exceed {} bytes.", limits_.header_bytes)));
  };
  if (!parser_) {
    // Some clients end a body with a spare line break.
    unparsed_.erase(0, unparsed_.find_first_not_of("\r\n"));
    if (unparsed_.empty()) return std::nullopt;
    parser_ = std::make_unique<Parser>();
    body_limit_ = limits_.body_bytes;
    // The limit depends on the headers, so body_fits() keeps it.
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
    // Beast's own limit applies to each part of the head, and not to chunk headers or trailers.
    parser_->header_limit(std::numeric_limits<std::uint32_t>::max());
  }
  error_code error;
  std::string_view rest = unparsed_;
  while (!rest.empty() && !error && !parser_->is_done()) {
    const bool in_head = !parser_->is_header_done();
    const std::size_t used = parser_->put(boost::asio::const_buffer(rest.data(), rest.size()), error);
    rest.remove_prefix(used);
    parsed_bytes_ += used;
    const std::size_t stuck = error == beast::error::need_more ? rest.size() : 0;
    if ((in_head ? parsed_bytes_ : 0) + stuck > limits_.header_bytes) return too_long();
    if (!body_fits() || error == beast::error::body_limit)
      return tl::unexpected(refusal(413, fmt::format("The body exceeds {} bytes.", body_limit_)));
  }
  unparsed_.erase(0, unparsed_.size() - rest.size());
  if (error && error != beast::error::need_more) {
    return tl::unexpected(
        plain_response(400, fmt::format("The request is not valid HTTP: {}.", error.message())));
  }
  if (!parser_->is_done()) return std::nullopt;
  parsed_bytes_ = 0;
  return std::optional(std::exchange(parser_, nullptr)->take());
}

bool RequestReader::body_fits() {
  if (parser_->announced_bytes() > body_limit_ && limits_.larger_body_bytes)
    body_limit_ = std::max(body_limit_, limits_.larger_body_bytes(parser_->so_far()));
  return parser_->announced_bytes() <= body_limit_;
}

Response RequestReader::refusal(int status, std::string_view sentence) const {
  Response plain = plain_response(status, sentence);
  return parser_ && limits_.reword_refusal ? limits_.reword_refusal(parser_->so_far(), std::move(plain))
                                           : plain;
}

bool RequestReader::take_expectation() {
  return parser_ && parser_->take_expectation();
}

Response plain_response(int status, std::string_view sentence) {
  return {status,
          {{"Content-Type", "text/plain; charset=utf-8"}, {"Server", "berth"}},
          fmt::format("{}\n", sentence)};
}

Output format_response(Response response, Framing framing, bool is_stream) {
  const auto bad = std::ranges::find_if_not(response.headers, http::is_valid);
  if (bad == response.headers.end()) return format_valid_response(std::move(response), framing, is_stream);
  log::error("a response has a header that HTTP forbids", {{"header", bad->name}});
  Response refusal = plain_response(500, "The server could not form its response.");
  if (is_stream) refusal.body.clear();
  return format_valid_response(refusal, framing, is_stream);
}

std::string format_piece(std::string_view data, Framing framing, bool last) {
  if (framing.head_only) return {};
  if (!framing.can_chunk) return std::string(data);
  return (data.empty() ? "" : fmt::format("{:x}\r\n{}\r\n", data.size(), data)) + (last ? "0\r\n\r\n" : "");
}

}  // namespace berth::httpd
