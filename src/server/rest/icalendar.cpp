#include "server/rest/icalendar.h"

namespace berth::server::rest {
namespace {

std::string icalendar_text(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    if (byte == '\n') {
      escaped += "\\n";
    } else if (byte == '\\' || byte == ';' || byte == ',') {
      escaped += {'\\', byte};
    } else if (byte == '\t' || (static_cast<unsigned char>(byte) >= ' ' && byte != '\x7f')) {
      escaped += byte;  // the format has no way to write other control characters
    }
  }
  return escaped;
}

std::string icalendar_time(Time time) {
  std::string text = format_time(time);
  std::erase_if(text, [](char byte) { return byte == '-' || byte == ':'; });
  return text;
}

// A line has at most 75 bytes, and is not folded inside a character.
void add_content_line(std::string& calendar, std::string_view name, std::string_view value) {
  constexpr std::size_t kBytesAfterIndent = 74;
  const std::string line = fmt::format("{}:{}", name, value);
  std::string_view rest = line;
  while (rest.size() > kBytesAfterIndent) {
    std::size_t cut = kBytesAfterIndent;
    while (cut > kBytesAfterIndent - 3 && (static_cast<unsigned char>(rest[cut]) & 0xc0U) == 0x80U) --cut;
    calendar.append(rest.substr(0, cut)).append("\r\n ");
    rest.remove_prefix(cut);
  }
  calendar.append(rest).append("\r\n");
}

// A calendar must have some component, even with no events.
constexpr std::string_view kUtcComponent =
    "BEGIN:VTIMEZONE\r\nTZID:UTC\r\nBEGIN:STANDARD\r\nDTSTART:19700101T000000\r\n"
    "TZOFFSETFROM:+0000\r\nTZOFFSETTO:+0000\r\nEND:STANDARD\r\nEND:VTIMEZONE\r\n";

}  // namespace

std::string format_icalendar(std::string_view name, const std::vector<CalendarEvent>& events, Time now) {
  std::string calendar;
  const auto add = [&](std::string_view key, std::string_view value) {
    add_content_line(calendar, key, value);
  };
  add("BEGIN", "VCALENDAR");
  add("VERSION", "2.0");
  add("PRODID", "-//Berth//Bookings//EN");
  add("METHOD", "PUBLISH");
  add("X-WR-CALNAME", icalendar_text(name));
  add("REFRESH-INTERVAL;VALUE=DURATION", "PT15M");
  if (events.empty()) calendar += kUtcComponent;
  for (const CalendarEvent& event : events) {
    add("BEGIN", "VEVENT");
    add("UID", icalendar_text(event.uid));
    // Of two events with one UID and no SEQUENCE, the one with the later stamp counts.
    add("DTSTAMP", icalendar_time(now));
    add("DTSTART", icalendar_time(event.span.start));
    add("DTEND", icalendar_time(event.span.end));
    add("STATUS", event.cancelled ? "CANCELLED" : "CONFIRMED");
    add("TRANSP", "TRANSPARENT");  // the GPUs are busy, and their owner need not be
    add("SUMMARY", icalendar_text(event.summary));
    add("DESCRIPTION", icalendar_text(event.description));
    add("URL", event.url);
    add("END", "VEVENT");
  }
  add("END", "VCALENDAR");
  return calendar;
}

}  // namespace berth::server::rest
