#include "net/http/smtp.h"

#include <gtest/gtest.h>

#include "net/http/url.h"

namespace berth::smtp {
namespace {

Message note(std::string body) {
  return {"a-1",
          parse_time("2027-01-04T09:05:00Z").value(),
          "gpus@example.org",
          "ada@example.com",
          "Hello",
          std::move(body)};
}

std::string encoded(std::string body) {
  const std::string text = format_message(note(std::move(body))).value();
  return text.substr(text.find("\r\n\r\n") + 4);
}

TEST(Smtp, OnlyPlainAddressesPass) {
  for (const char* good : {"ada@example.org", "a.b+c@x-y.example", "o'neil@localhost"})
    EXPECT_TRUE(is_address(good)) << good;
  for (const char* bad : {"", "ada", "@x", "a@", "a@b@c", "a..b@c", "a@b.", "a b@c", "<a@b>", "a@b,c@d",
                          "a@b\r\nBcc: c", "zoë@x", "\"a\"@b"}) {
    EXPECT_FALSE(is_address(bad)) << bad;
  }
  EXPECT_FALSE(is_address(std::string(65, 'a') + "@b"));
  EXPECT_FALSE(is_address("a@" + std::string(253, 'b')));
}

TEST(Smtp, NothingBreaksOutOfAHeader) {
  const std::string text = format_message(note("")).value();
  EXPECT_TRUE(text.starts_with("Date: Mon, 04 Jan 2027 09:05:00 +0000\r\n")) << text;
  EXPECT_NE(text.find("\r\nMessage-ID: <a-1@example.org>\r\n"), std::string::npos) << text;
  for (std::string Message::* field : {&Message::id, &Message::from, &Message::to, &Message::subject}) {
    Message message = note("");
    message.*field += "\r\nBcc: eve";
    EXPECT_FALSE(format_message(message));
  }
}

TEST(Smtp, TheBodyIsQuotedPrintable) {
  EXPECT_EQ(encoded("é=\r\t \nb\n"), "=C3=A9=3D=0D=09=20\r\nb\r\n");
  const std::string full(75, 'a');
  EXPECT_EQ(encoded(full + "\n"), full + "\r\n");
  EXPECT_EQ(encoded(full + "b\n"), full + "=\r\nb\r\n");
  EXPECT_EQ(encoded(full.substr(2) + "=\n"), full.substr(2) + "=\r\n=3D\r\n");
}

TEST(Smtp, ItsUrlsAreReadOnlyWhenAskedFor) {
  EXPECT_EQ(http::parse_url("smtp://mail.example.org", "smtp")->port, 25);
  EXPECT_EQ(http::parse_url("smtps://mail.example.org", "smtp")->port, 465);
  EXPECT_FALSE(http::parse_url("https://mail.example.org", "smtp"));
  EXPECT_FALSE(http::parse_url("smtp://mail.example.org"));
}

}  // namespace
}  // namespace berth::smtp
