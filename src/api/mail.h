#pragma once

// E-mail: the site's SMTP server, and what each person wants to hear of.

#include "api/common.h"

namespace berth::api {

BERTH_ENUM(MailTopic, starting, ending, changed, shortfall, budget, waiting)

// A topic in neither list stays as it is.
struct MailChoicesChange {
  std::vector<MailTopic> on;
  std::vector<MailTopic> off;
};
BERTH_REQUEST(MailChoicesChange, on, off)

struct MailChoices {
  bool enabled = false;              // Whether the operator has set an SMTP server.
  std::optional<std::string> email;  // The caller's address. Without one, they get no mail.
  std::vector<NameOf<MailTopic>> on;
  std::vector<NameOf<MailTopic>> off;
};
BERTH_REPLY(MailChoices, enabled, email, on, off)

// Replaces every setting.
struct NewMailServer {
  std::string url;   // smtp://HOST[:PORT], which must offer STARTTLS, or smtps://HOST[:PORT].
  std::string from;  // The sender's address.
  std::string user;
  std::string password;     // Never shown again.
  std::string ca;           // PEM: authorities to trust in place of the system's.
  bool no_tls = false;      // Does without STARTTLS. So does loopback, if there is no `user` or `ca`.
  std::string console_url;  // Where people reach the console, for links.
  static constexpr std::array kRules{required("url"), required("from"), Rule{.name = "ca", .document = true}};
};
BERTH_REQUEST(NewMailServer, url, from, user, password, ca, no_tls, console_url)

struct MailServer {
  std::optional<std::string> url;  // Null while mail is off.
  std::optional<std::string> from;
  std::optional<std::string> user;
  bool tls = false;
  bool custom_ca = false;
  std::optional<std::string> console_url;
  std::int64_t pending = 0;
  std::int64_t delivered = 0;  // Accepted by the SMTP server.
  std::int64_t dropped = 0;    // Given up on: refused for good, too old, or with no room to wait.
  std::optional<Time> last_delivered_at;
  std::optional<std::string> last_error;  // It stays after later deliveries.
  std::optional<Time> last_error_at;
};
BERTH_REPLY(MailServer, url, from, user, tls, custom_ca, console_url, pending, delivered, dropped,
            last_delivered_at, last_error, last_error_at)

struct MailTest {
  std::string to;
  static constexpr std::array kRules{required("to")};
};
BERTH_REQUEST(MailTest, to)

inline constexpr Operation<Empty, MailChoices> kGetMailChoices{"GET", "/v1/mail", "getMailChoices"};
inline constexpr Operation<MailChoicesChange, MailChoices> kChangeMailChoices{"PATCH", "/v1/mail",
                                                                              "changeMailChoices"};
inline constexpr Operation<Empty, MailServer> kGetMailServer{"GET", "/v1/admin/mail", "getMailServer"};
inline constexpr Operation<NewMailServer, MailServer> kSetMailServer{"PUT", "/v1/admin/mail",
                                                                     "setMailServer"};
inline constexpr Operation<Empty, MailServer> kDeleteMailServer{"DELETE", "/v1/admin/mail",
                                                                "deleteMailServer"};
inline constexpr Operation<MailTest, Empty> kTestMail{"POST", "/v1/admin/mail/test", "testMail"};

}  // namespace berth::api
