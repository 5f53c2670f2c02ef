#include "net/aws/api_error.h"

#include <algorithm>

#include "base/core/text.h"
#include "net/aws/fields.h"
#include "net/aws/xml_reader.h"
#include "net/aws/xml_writer.h"

namespace berth::aws {
namespace {

void read_xml(XmlNode root, ApiError& error) {
  XmlNode detail = root.child("Errors").child("Error");
  if (!detail) detail = root.child("Error");
  if (!detail) detail = root;
  error.code = detail.text("Code");
  error.message = detail.text("Message");
  error.request_id = root.text(root.child("RequestID") ? "RequestID" : "RequestId");
}

void read_json(const Fields& fields, const http::Headers& headers, ApiError& error) {
  // The type may be dressed as "namespace#Code:address".
  std::string type(http::find_header(headers, "x-amzn-ErrorType").value_or(""));
  for (const char* name : {"__type", "code", "Code"}) {
    if (type.empty()) type = field(fields, name).value_or("");
  }
  type = type.substr(0, type.find(':'));
  error.code = type.substr(type.rfind('#') + 1);
  error.message = field(fields, "message").value_or(field(fields, "Message").value_or(""));
}

// One line, with nothing that could drive a terminal.
std::string tidy(std::string_view text) {
  constexpr std::size_t kLongest = 2000;
  std::string line(trim(text));
  if (line.size() > kLongest || !is_utf8(line)) return quote(line);
  for (std::size_t i = 0; i < line.size(); ++i) {
    const auto byte = static_cast<unsigned char>(line[i]);
    if (byte == 0xC2 && static_cast<unsigned char>(line[i + 1]) < 0xA0) line.replace(i, 2, " ");
    if (byte < 0x20 || byte == 0x7F) line[i] = ' ';
  }
  return line;
}

}  // namespace

ApiError parse_error(const http::Response& response) {
  ApiError error{.status = response.status};
  if (const auto fields = parse_json_fields(response.body)) {
    read_json(*fields, response.headers, error);
  } else if (const auto document = XmlDocument::parse(response.body)) {
    read_xml(document->root(), error);
  }
  if (error.request_id.empty())
    error.request_id = http::find_header(response.headers, "x-amzn-RequestId").value_or("");
  error.request_id = tidy(error.request_id);
  error.code = tidy(error.code);
  // These say that nothing was done, even on a proxy's page.
  if (error.code.empty() && (error.status == 413 || error.status == 414 || error.status == 431)) {
    error.code = "RequestEntityTooLarge";
    error.message = fmt::format(
        "the server, or a proxy before it, refused the request as too large (HTTP {})", error.status);
  }
  // AWS explains a bad signature by repeating the request, session token included.
  error.message = tidy(error.message.substr(0, error.message.find("The Canonical String")));
  if (error.message.empty())
    error.message = fmt::format("the server answered with HTTP status {}", response.status);
  return error;
}

std::string ec2_error_xml(const ApiError& error) {
  XmlWriter xml("Response");
  xml.open("Errors").open("Error").text("Code", error.code).text("Message", error.message).close().close();
  return xml.text("RequestID", error.request_id).finish();
}

std::string sts_error_xml(const ApiError& error) {
  XmlWriter xml("ErrorResponse", kStsNamespace);
  xml.open("Error").text("Type", error.status < 500 ? "Sender" : "Receiver");
  xml.text("Code", error.code).text("Message", error.message).close();
  return xml.text("RequestId", error.request_id).finish();
}

}  // namespace berth::aws
