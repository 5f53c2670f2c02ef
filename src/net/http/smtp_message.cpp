#include <fmt/chrono.h>
#include <algorithm>
#include <chrono>

#include "base/core/text.h"
#include "net/http/smtp.h"

namespace berth::smtp {
namespace {

constexpr std::size_t kLongestAddress = 254;  // RFC 5321
constexpr std::size_t kLongestLocalPart = 64;
constexpr std::size_t kLongestHeaderText = 200;
constexpr std::size_t kLongestEncodedLine = 76;  // RFC 2045

bool is_printable(char c) {
  return c >= ' ' && c <= '~';
}

// Words of letters, digits and these marks, with single dots between them.
bool is_dotted(std::string_view text, std::string_view marks) {
  const auto allowed = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           marks.find(c) != std::string_view::npos;
  };
  const auto is_word = [&](std::string_view word) {
    return !word.empty() && std::ranges::all_of(word, allowed);
  };
  return !text.empty() && std::ranges::all_of(split(text, '.'), is_word);
}

std::string quoted_printable(std::string_view text) {
  std::string encoded;
  std::size_t column = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char c = text[index];
    if (c == '\n') {
      encoded += "\r\n";
      column = 0;
      continue;
    }
    // Relays may strip a space from the end of a line.
    const bool trailing = c == ' ' && (index + 1 == text.size() || text[index + 1] == '\n');
    const std::string piece = is_printable(c) && c != '=' && !trailing
                                  ? std::string(1, c)
                                  : fmt::format("={:02X}", static_cast<unsigned char>(c));
    if (column + piece.size() >= kLongestEncodedLine) {
      encoded += "=\r\n";
      column = 0;
    }
    encoded += piece;
    column += piece.size();
  }
  return encoded;
}

}  // namespace

bool is_address(std::string_view text) {
  const std::size_t at = text.find('@');
  return text.size() <= kLongestAddress && at <= kLongestLocalPart &&
         is_dotted(text.substr(0, at), "!#$%&'*+-/=?^_`{|}~") && is_dotted(text.substr(at + 1), "-");
}

Result<std::string> format_message(const Message& message) {
  for (const std::string& address : {message.from, message.to}) {
    if (!is_address(address)) return fail("{} is not an e-mail address", quote(address));
  }
  if (!is_dotted(message.id, "-") || !std::ranges::all_of(message.subject, is_printable) ||
      std::max(message.id.size(), message.subject.size()) > kLongestHeaderText) {
    return fail("the message's id or subject is not fit for a header");
  }
  return fmt::format(
      "Date: {:%a, %d %b %Y %H:%M:%S} +0000\r\n"
      "From: Berth <{}>\r\n"
      "To: {}\r\n"
      "Subject: {}\r\n"
      "Message-ID: <{}{}>\r\n"
      "Auto-Submitted: auto-generated\r\n"
      "MIME-Version: 1.0\r\n"
      "Content-Type: text/plain; charset=utf-8\r\n"
      "Content-Transfer-Encoding: quoted-printable\r\n"
      "\r\n{}",
      fmt::gmtime(std::chrono::system_clock::to_time_t(message.date)), message.from, message.to,
      message.subject, message.id, message.from.substr(message.from.find('@')),
      quoted_printable(message.body));
}

}  // namespace berth::smtp
