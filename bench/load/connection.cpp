#include "connection.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <array>

#include "base/core/invariant.h"
#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "net/aws/sigv4.h"

namespace berth::load {
namespace {

std::int64_t number_after(std::string_view head, std::string_view label) {
  const std::size_t start = head.find(label);
  invariant(start != std::string_view::npos, "the reply has a status and a length");
  const std::string_view rest = head.substr(start + label.size());
  return parse_integer(rest.substr(0, rest.find_first_of(" \r"))).value();
}

}  // namespace

Connection::Connection(std::uint16_t port, aws::Credentials credentials)
    : url_(fmt::format("http://127.0.0.1:{}/", port)),
      credentials_(std::move(credentials)),
      socket_(::socket(AF_INET, SOCK_STREAM, 0)),
      invocation_prefix_(to_hex(crypto::random_bytes(12))) {
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  invariant(::connect(socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
            "the server accepts a connection");
}

http::Response Connection::call(const aws::QueryWriter& query) {
  http::Request request = query.request(url_);
  request.headers.push_back(
      {"amz-sdk-invocation-id", fmt::format("{}-{}", invocation_prefix_, ++invocations_)});
  const Time now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  invariant(aws::sign(request, credentials_, "us-east-1", "ec2", now).has_value(),
            "the request can be signed");

  std::string bytes = "POST / HTTP/1.1\r\n";
  for (const http::Header& header : request.headers)
    bytes += fmt::format("{}: {}\r\n", header.name, header.value);
  bytes += fmt::format("Content-Length: {}\r\n\r\n{}", request.body.size(), request.body);
  invariant(::send(socket_.number(), bytes.data(), bytes.size(), 0) == std::ssize(bytes),
            "the request is sent");
  return receive();
}

http::Response Connection::receive() {
  std::string bytes;
  const auto read_more = [&] {
    std::array<char, 32 << 10> buffer;
    const ssize_t count = ::recv(socket_.number(), buffer.data(), buffer.size(), 0);
    invariant(count > 0, "the server answers");
    bytes.append(buffer.data(), static_cast<std::size_t>(count));
  };
  constexpr std::string_view kEndOfHead = "\r\n\r\n";
  while (bytes.find(kEndOfHead) == std::string::npos) read_more();
  const std::size_t head = bytes.find(kEndOfHead) + kEndOfHead.size();
  const auto length = static_cast<std::size_t>(number_after(bytes, "Content-Length: "));
  while (bytes.size() < head + length) read_more();
  return {.status = static_cast<int>(number_after(bytes, "HTTP/1.1 ")), .body = bytes.substr(head)};
}

}  // namespace berth::load
