#include <gtest/gtest.h>
#include <random>

#include "net/aws/query.h"
#include "net/aws/retry.h"
#include "net/aws/sigv4.h"
#include "net/aws/wildcard.h"
#include "net/aws/xml_reader.h"
#include "net/aws/xml_writer.h"

namespace berth::aws {
namespace {

using namespace std::chrono_literals;
using Texts = std::vector<std::string>;

const Time kNow = parse_time("2027-01-01T11:30:00Z").value();

http::Request signed_request(http::Request request, std::string token = "") {
  EXPECT_TRUE(sign(request, {"AKIDEXAMPLE", "secret", std::move(token)}, "us-east-1", "ec2", kNow));
  return request;
}

// The code of the refusal, or "ok".
std::string check(const http::Request& request, std::string_view secret = "secret", Time now = kNow) {
  const auto claim = parse_authorization(request.headers);
  if (!claim) return claim.error().code;
  const auto url = http::parse_url(request.url).value();
  const auto verdict =
      verify(*claim, {request.method, url.path, url.query, request.headers, request.body}, secret, now);
  return verdict ? "ok" : verdict.error().code;
}

http::Request with_header_changed(http::Request request, std::string_view from, std::string_view to) {
  for (auto& header : request.headers) {
    if (const auto at = header.value.find(from); at != std::string::npos)
      header.value.replace(at, from.size(), to);
  }
  return request;
}

// The signatures are botocore's.
TEST(SigV4, AgreesWithBotocoreOnAwkwardRequests) {
  const auto signature = [](const http::Request& request) {
    return parse_authorization(request.headers).value().signature;
  };
  EXPECT_EQ(signature(signed_request(
                QueryWriter("DescribeRegions", kEc2Version).request("https://ec2.us-east-1.amazonaws.com"))),
            "420475114e6f579890085d16f9772d955415462a02bfcc8660d6784c2ab48272");
  EXPECT_EQ(signature(signed_request(
                {.url = "http://127.0.0.1:8773/v1/a%20b/./c//d/../e/?z=1&a-b=2&a=%2F&a=%20&flag"}, "token")),
            "81497b8a3a6704b1f43ba104ab3d8d28998abbb4352944143f6be00b6aef7640");
  EXPECT_EQ(
      signature(signed_request(
          {"PUT", "http://[::1]:80/", {{"X-A-B", "  two   words "}, {"X-A", "1"}, {"x-a", "2"}}, "{}"})),
      "5f26f71840fb8b382bdd040104e4f9f816930da5298e6d6a882e79ec49c608e3");
}

TEST(SigV4, NoticesAnyChange) {
  const auto request = signed_request({"POST", "http://host/path?a=1", {{"X-Note", "kept"}}, "body"});
  EXPECT_EQ(check(request), "ok");
  EXPECT_EQ(signed_request(request).headers, request.headers);
  EXPECT_EQ(check(request, "other"), "AuthFailure");
  EXPECT_EQ(check({"PUT", request.url, request.headers, "body"}), "AuthFailure");
  EXPECT_EQ(check({"POST", request.url, request.headers, "bodY"}), "AuthFailure");
  for (const char* url : {"http://host/other?a=1", "http://host/path?a=2", "http://host/path?a=%"}) {
    EXPECT_EQ(check({"POST", url, request.headers, "body"}), "AuthFailure") << url;
  }
  for (const auto& [from, to] : {std::pair{"kept", "lost"}, {"us-east-1", "us-west-2"}, {"T1130", "T1131"}}) {
    EXPECT_EQ(check(with_header_changed(request, from, to)), "AuthFailure") << to;
  }
}

TEST(SigV4, AllowsFifteenMinutesOfSkew) {
  const auto request = signed_request({.url = "http://host"});
  for (const int sign : {-1, 1}) {
    EXPECT_EQ(check(request, "secret", kNow + sign * 900s), "ok");
    EXPECT_EQ(check(request, "secret", kNow + sign * 901s), "RequestExpired");
  }
}

TEST(SigV4, RefusesAMalformedAuthorization) {
  EXPECT_EQ(check({.url = "http://host"}), "MissingAuthenticationToken");
  for (const auto& [from, to] : {std::pair{"host;", ""},
                                 {"host;", "host;host;"},
                                 {"SHA256", "SHA1"},
                                 {"/ec2/", "//"},
                                 {"aws4_request", "x"},
                                 {"Signature=", "S="},
                                 {"/20270101/", "/20270102/"},
                                 {"T1130", "T2530"}}) {
    EXPECT_EQ(check(with_header_changed(signed_request({.url = "http://h"}), from, to)),
              "IncompleteSignature")
        << from;
  }
}

TEST(Query, ReadsWhatItWrites) {
  const Texts many{"1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "a&b=c +é\r\n"};
  QueryWriter writer("Run", kEc2Version);
  writer.integer("Count", -3)
      .boolean("Dry", false)
      .time("Place.Start", kNow)
      .filter("x", many)
      .filter("y", {});
  auto query = Query::decode(writer.body()).value();
  const Params params = query.params();
  EXPECT_EQ(params.required_text("Action").value(), "Run");
  EXPECT_EQ(params.integer("Count").value(), -3);
  EXPECT_EQ(params.boolean("Dry").value(), false);
  EXPECT_EQ(params.boolean("Absent").value(), std::nullopt);
  EXPECT_EQ(params.child("Place").time("Start").value(), kNow);
  const auto filters = params.list("Filter");
  ASSERT_EQ(filters.size(), 2U);
  EXPECT_EQ(filters[0].texts("Value"), many);
  EXPECT_EQ(filters[1].take_all(), (http::Form{{"Name", "y"}}));
  EXPECT_TRUE(params.has("Version") && params.has("Place") && !params.has("Plac"));

  EXPECT_TRUE(query.check_all_read().error().message.starts_with("The parameter 'Filter.1.Name' is not"));
  params.text("Version");
  filters[0].text("Name");
  EXPECT_TRUE(query.check_all_read());
}

TEST(Query, NamesTheParameterOfABadValue) {
  auto query = Query::decode("A.2.N=99999999999999999999&B=yes&T=soon&E=&Big=2147483648").value();
  const Params item = query.params().list("A").at(0);
  EXPECT_EQ(item.integer("N", 1, 5).error().message,
            "Invalid value '99999999999999999999' for A.2.N: it must be a whole number from 1 to 5.");
  EXPECT_EQ(item.required_integer("M", 1, 5).error().message,
            "The request must contain the parameter A.2.M.");
  EXPECT_FALSE(query.params().boolean("B"));
  EXPECT_FALSE(query.params().time("T"));
  EXPECT_FALSE(query.params().required_text("E"));
  EXPECT_FALSE(query.params().integer("Big"));
}

TEST(Query, RefusesWhatIsMalformedOrTooBig) {
  for (const char* form : {"A=%", "A=%FF", "A=%00", "A=%1B", "A=%EF%BF%BF", "%FF=1", "=1", "A=1&%41=1",
                           "A.10001=x", "A.-1=x", "A.01=x", "A.99999999999999999999.B=x"}) {
    EXPECT_FALSE(Query::decode(form)) << form;
  }
  EXPECT_TRUE(Query::decode("A=1&B=2", {.bytes = 7, .parameters = 2}));
  EXPECT_EQ(Query::decode("A=1&B=2", {.bytes = 6}).error().status, 413);
  EXPECT_FALSE(Query::decode("A=1&B=2", {.parameters = 1}));
  EXPECT_EQ(Query::decode("B=a+b&A=%31").value().canonical(),
            Query::decode("A=1&B=a%20b").value().canonical());
}

TEST(Xml, TextComesBackAsItWasWritten) {
  const Texts values{"<&\">']]>", " a\r\n\tb\r ", " ", "", "é€😀"};
  XmlWriter xml("R", kEc2Namespace);
  xml.texts("set", values).text("broken", "a\x01\xFFé").boolean("b", true).time("t", kNow).text("f", "1.5");
  xml.list("numbers", std::vector{4, 5}, [&](int n) { xml.integer("n", n); });
  const std::string text = xml.finish();
  EXPECT_NE(text.find("<t>2027-01-01T11:30:00.000Z</t>"), std::string::npos);

  const auto document = XmlDocument::parse(text).value();
  const XmlNode root = document.root();
  EXPECT_EQ(root.texts("set"), values);
  EXPECT_EQ(root.text("broken"), "a\uFFFD\uFFFDé");
  EXPECT_EQ(root.boolean("b"), true);
  EXPECT_EQ(root.time("t"), kNow);
  EXPECT_EQ(root.number("f"), 1.5);
  EXPECT_EQ(root.items("numbers").at(1).integer("n"), 5);
  EXPECT_EQ(root.child("no").child("such").integer("thing"), std::nullopt);
}

TEST(Xml, ACutReplyIsAnErrorAndNotAShorterList) {
  const std::string text = XmlWriter("R").texts("set", {"a", "b"}).finish();
  for (std::size_t length = 0; length < text.size(); ++length) {
    EXPECT_FALSE(XmlDocument::parse(text.substr(0, length))) << length;
  }
}

TEST(Errors, AreReadInEachDialect) {
  const ApiError sent{"Code.Name", "a <b>", 403, "id"};
  for (const std::string& body :
       {ec2_error_xml(sent), sts_error_xml(sent),
        std::string(R"({"__type":"com.amazon#Code.Name","Message":"a\u001b<b>"})")}) {
    const ApiError read = parse_error({403, {{"x-amzn-requestid", "id"}}, body});
    EXPECT_EQ(std::tie(read.code, read.message, read.status, read.request_id),
              std::tie(sent.code, sent.message, sent.status, sent.request_id));
  }
  EXPECT_EQ(parse_error({502, {}, "<html>Bad gateway"}).message, "the server answered with HTTP status 502");
  EXPECT_EQ(
      parse_error({403, {}, sts_error_xml({"C", "No match.\n\nThe Canonical String was token"})}).message,
      "No match.");
}

bool naive_match(std::string_view pattern, std::string_view text) {
  if (pattern.empty()) return text.empty();
  const char first = pattern.front();
  const bool wild = first == '*' || first == '?';
  if (wild && naive_match(pattern.substr(1), text)) return true;
  return !text.empty() && (wild || first == text.front()) &&
         naive_match(first == '*' ? pattern : pattern.substr(1), text.substr(1));
}

TEST(Wildcard, AgreesWithANaiveMatcher) {
  std::mt19937 random(1);
  const auto word = [&](std::string_view letters) {
    std::string text(random() % 9, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    return text;
  };
  for (int round = 0; round < 3000; ++round) {
    const std::string pattern = word("ab*??");
    const std::string text = word("ab");
    ASSERT_EQ(Wildcard::compile(pattern).value().matches(text), naive_match(pattern, text))
        << pattern << " " << text;
  }
}

TEST(Wildcard, HandlesEscapesCharactersAndItsLimit) {
  const auto matches = [](std::string_view pattern, std::string_view text) {
    return Wildcard::compile(pattern).value().matches(text);
  };
  EXPECT_TRUE(matches("?\\*é?", "€*é😀"));
  EXPECT_FALSE(matches("a\\*", "ab"));
  EXPECT_FALSE(matches("P5*", "p5"));
  EXPECT_TRUE(matches(Wildcard::escape("a\\?*"), "a\\?*"));
  std::string worst;
  while (worst.size() < 510) worst += "*a";
  EXPECT_FALSE(matches(worst + "b", std::string(2000, 'a')));
  EXPECT_TRUE(matches(std::string(511, '?'), "a"));
  EXPECT_FALSE(Wildcard::compile(std::string(512, '?')));
}

TEST(Retry, TellsWhatMayBeSentAgain) {
  EXPECT_EQ(classify(ApiError{"RequestLimitExceeded", "", 503}), Retry::kThrottled);
  EXPECT_EQ(classify(ApiError{"", "", 503}), Retry::kTransient);
  EXPECT_EQ(classify(ApiError{"InsufficientInstanceCapacity", "", 500}), Retry::kNever);
  EXPECT_EQ(classify(ApiError{"UnauthorizedOperation", "", 403}), Retry::kNever);
  using Kind = http::TransportError::Kind;
  EXPECT_EQ(classify(http::TransportError{Kind::kTimedOut, "", false}), Retry::kUnsent);
  EXPECT_EQ(classify(http::TransportError{Kind::kTimedOut, "", true}), Retry::kTransient);
  EXPECT_EQ(classify(http::TransportError{Kind::kTls}), Retry::kNever);
}

TEST(Retry, BacksOffUpToItsCeiling) {
  const Backoff backoff{100ms, 1s};
  EXPECT_EQ(backoff.delay(1, 0), 50ms);
  EXPECT_EQ(backoff.delay(3, 1), 400ms);
  EXPECT_EQ(backoff.delay(100'000, 1), 1s);
  const auto chosen = backoff.delay(2);
  EXPECT_TRUE(chosen >= 100ms && chosen <= 200ms);
}

}  // namespace
}  // namespace berth::aws
