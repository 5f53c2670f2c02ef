#pragma once

// iCalendar (RFC 5545), as far as a feed of dated events needs it.

#include <string>
#include <vector>

#include "base/core/time.h"

namespace berth::server::rest {

struct CalendarEvent {
  std::string uid;  // the same in every fetch, so that a move replaces the event
  Span span;
  bool cancelled = false;
  std::string summary;
  std::string description;
  std::string url;
};

std::string format_icalendar(std::string_view name, const std::vector<CalendarEvent>& events, Time now);

}  // namespace berth::server::rest
