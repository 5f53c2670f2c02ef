#include "net/aws/xml_writer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/core/invariant.h"
#include "base/core/text.h"

namespace berth::aws {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

// Every byte of every reply is looked up here.
constexpr auto kNeedsNoCare = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = ' '; byte <= '~'; ++byte)
    table[byte] = byte != '<' && byte != '>' && byte != '&' && byte != '"';
  return table;
}();

bool needs_no_care(char letter) {
  return kNeedsNoCare[static_cast<unsigned char>(letter)];
}

std::string_view entity_for(char letter) {
  switch (letter) {
    case '<':
      return "&lt;";
    case '>':
      return "&gt;";
    case '&':
      return "&amp;";
    case '"':
      return "&quot;";
    // Parsers turn a bare carriage return into a line feed, and some drop values that are all spacing.
    case '\r':
      return "&#13;";
    case '\n':
      return "&#10;";
    case '\t':
      return "&#9;";
    default:
      return {};
  }
}

// The length of the character that begins `text`, or 0 if XML cannot carry it.
std::size_t character_length(std::string_view text) {
  for (std::size_t length = 1; length <= std::min<std::size_t>(4, text.size()); ++length) {
    if (is_xml_text(text.substr(0, length))) return length;
  }
  return 0;
}

// Grows the string once. The parts must not lie within it.
template <typename... Parts>
void append_all(std::string& out, Parts... parts) {
  const std::size_t end = out.size();
  out.resize(end + (parts.size() + ...));
  char* next = out.data() + end;
  ((next = std::copy(parts.begin(), parts.end(), next)), ...);
}

void append_escaped(std::string& out, std::string_view text) {
  while (true) {
    std::size_t plain = 0;
    while (plain < text.size() && needs_no_care(text[plain])) ++plain;
    out.append(text.substr(0, plain));
    text.remove_prefix(plain);
    if (text.empty()) return;
    const std::size_t length = character_length(text);
    if (const auto entity = entity_for(text.front()); !entity.empty()) {
      out += entity;
    } else {
      out += length == 0 ? kReplacementCharacter : text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

}  // namespace

bool is_xml_text(std::string_view text) {
  bool ascii = true;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 && letter != '\t' && letter != '\n' && letter != '\r') return false;
    ascii = ascii && byte < 0x80;
  }
  return ascii || (is_utf8(text) && text.find("\xEF\xBF\xBE") == std::string_view::npos &&
                   text.find("\xEF\xBF\xBF") == std::string_view::npos);
}

XmlWriter::XmlWriter(std::string_view root, std::string_view xml_namespace) {
  constexpr std::size_t kBytesOfAFewDozenRows = 32 << 10;
  out_.reserve(kBytesOfAFewDozenRows);
  out_ += "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  open(root);
  if (!xml_namespace.empty()) out_.insert(out_.size() - 1, fmt::format(" xmlns=\"{}\"", xml_namespace));
}

XmlWriter& XmlWriter::open(std::string_view name) {
  open_.push_back({out_.size() + 1, name.size()});
  append_all(out_, "<"sv, name, ">"sv);
  return *this;
}

XmlWriter& XmlWriter::close() {
  invariant(!open_.empty(), "only an open XML element is closed");
  out_.append("</").append(out_, open_.back().offset, open_.back().length).append(">");
  open_.pop_back();
  return *this;
}

XmlWriter& XmlWriter::element(std::string_view name, std::string_view safe_value) {
  append_all(out_, "<"sv, name, ">"sv, safe_value, "</"sv, name, ">"sv);
  return *this;
}

XmlWriter& XmlWriter::text(std::string_view name, std::string_view value) {
  if (std::all_of(value.begin(), value.end(), [](char letter) { return needs_no_care(letter); }))
    return element(name, value);
  open(name);
  append_escaped(out_, value);
  return close();
}

XmlWriter& XmlWriter::integer(std::string_view name, std::int64_t value) {
  return element(name, std::to_string(value));
}

XmlWriter& XmlWriter::boolean(std::string_view name, bool value) {
  return element(name, value ? "true" : "false");
}

XmlWriter& XmlWriter::time(std::string_view name, Time value) {
  std::string stamp = format_time(value);
  return element(name, stamp.insert(stamp.size() - 1, ".000"));
}

XmlWriter& XmlWriter::texts(std::string_view name, const std::vector<std::string>& values) {
  open(name);
  for (const auto& value : values) text("item", value);
  return close();
}

std::string XmlWriter::finish() {
  invariant(open_.size() == 1, "every XML element but the root is closed before finishing");
  close();
  return std::move(out_);
}

}  // namespace berth::aws
