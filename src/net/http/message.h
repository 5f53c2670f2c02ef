#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::http {

struct Header {
  std::string name;
  std::string value;

  bool operator==(const Header&) const = default;
};

using Headers = std::vector<Header>;

struct Response {
  int status = 200;
  Headers headers;
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
};

// The first header of that name, in any letter case.
std::optional<std::string_view> find_header(const Headers& headers, std::string_view name);

bool equal_ignoring_case(std::string_view a, std::string_view b);

// Whether the name is a token and the value has no control character but tab, so that the pair cannot
// break out of its line.
bool is_valid(const Header& header);

}  // namespace berth::http
