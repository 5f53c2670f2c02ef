#include "server/ec2/endpoint.h"

#include <algorithm>
#include <map>

#include "base/core/text.h"
#include "server/auth/gate.h"
#include "server/ec2/action.h"
#include "server/reads/reads.h"
#include "service/identity/directory.h"
#include "service/service.h"

namespace berth::server::ec2 {
namespace {

constexpr const char* kXml = "text/xml;charset=UTF-8";
constexpr std::size_t kLongestToken = 64;

using ActionTable = std::map<std::string_view, Action>;

ApiResult<Step> get_caller_identity(const Params& /*params*/) {
  return [](Context& context) -> ApiResult<> {
    const std::string& account = context.caller.account;
    const service::User* user = context.work().directory().find_user({account, context.caller.user});
    const bool is_root = user == nullptr || user->origin == service::Origin::key;
    context.xml.open("GetCallerIdentityResult")
        .text("Arn", fmt::format("arn:aws:iam::{}:{}", account, is_root ? "root" : "user/" + user->id.name))
        .text("UserId", is_root ? account : account + ":" + user->id.name)
        .text("Account", account)
        .close();
    return {};
  };
}

ActionTable table_of(const std::vector<Actions>& families) {
  ActionTable table;
  for (const Actions& family : families) {
    for (const Action& action : family) table.emplace(action.name, action);
  }
  return table;
}

// What differs between EC2 and STS.
struct Dialect {
  std::string_view signing_name;
  std::string_view version;
  std::string_view xml_namespace;
  std::string (*error_xml)(const ApiError&);
  ActionTable actions;

  bool is_sts() const { return signing_name == kStsService; }
};

// The gate goes on to check the signature that this only glances at.
const Dialect& dialect_of(const httpd::Request& request) {
  static const Dialect sts{
      kStsService, aws::kStsVersion, aws::kStsNamespace, aws::sts_error_xml,
      table_of({{{"GetCallerIdentity", Permission::key, Effect::reads, get_caller_identity}}})};
  static const Dialect ec2{
      kEc2Service, aws::kEc2Version, aws::kEc2Namespace, aws::ec2_error_xml,
      table_of({block_actions(), extension_actions(), instance_attribute_actions(), instance_read_actions(),
                instance_state_actions(), instance_type_actions(), key_pair_actions(), launch_actions(),
                reservation_actions(), storage_actions(), tag_actions(), zone_actions()})};
  const std::string_view authorization = request.header("Authorization").value_or("");
  return authorization.find("/sts/aws4_request") == std::string_view::npos ? ec2 : sts;
}

ApiResult<aws::Query> decode(const httpd::Request& request) {
  if (request.query.empty()) return aws::Query::decode(request.body);
  return aws::Query::decode(request.body.empty() ? request.query : request.query + "&" + request.body);
}

ApiResult<const Action*> find_action(const Dialect& dialect, const Params& params) {
  const std::string name = params.text("Action").value_or("");
  if (name.empty()) return refuse("MissingAction", "The request must contain the parameter Action.");
  const auto found = dialect.actions.find(name);
  if (found == dialect.actions.end()) {
    return refuse("InvalidAction", "The action {} is not valid for this web service.", quote(name));
  }
  const std::string version = BERTH_TRY(params.required_text("Version"));
  if (version != dialect.version) {
    return refuse("NoSuchVersion", "The version {} does not exist here: use {}.", quote(version),
                  dialect.version);
  }
  return &found->second;
}

// Empty if a retry of this request could not be recognised.
ApiResult<std::string> read_retry_token(const Action& action, const Params& params, const Call& call) {
  if (action.effect == Effect::reads || action.effect == Effect::lists) return "";
  std::string source = "ClientToken";
  std::string token = action.effect == Effect::changes_with_token ? params.text(source).value_or("") : "";
  if (token.empty()) {
    source = "amz-sdk-invocation-id";
    token = call.request().header(source).value_or("");
  }
  if (token.empty()) return "";
  if (token.size() > kLongestToken || std::ranges::any_of(token, [](unsigned char c) { return c > 0x7f; })) {
    return refuse(kInvalidValue, "{} must be at most {} ASCII characters.", source, kLongestToken);
  }
  // As on EC2, a token means nothing to another action or in another region.
  return fmt::format("{}/{}/{}/{}", call.region(), action.name, source, token);
}

// A request that has been read, and waits for the writer.
struct Job {
  CallPtr call;
  const Dialect& dialect;
  const Action& action;
  const OfferingIds& offering_ids;
  Step step;
  bool dry_run = false;
  std::optional<ApiError> refusal;

  ApiResult<service::Reply> answer(Reader& reader, const Step& own_step) const {
    Context context{reader,       *call,
                    offering_ids, caller_for(call->principal(), call->region()),
                    dry_run,      XmlWriter(fmt::format("{}Response", action.name), dialect.xml_namespace)};
    if (!dialect.is_sts()) context.xml.text("requestId", call->id());
    BERTH_TRY(own_step(context));
    BERTH_TRY(context.stop_if_dry_run());
    if (dialect.is_sts()) context.xml.open("ResponseMetadata").text("RequestId", call->id()).close();
    return service::Reply{200, kXml, context.xml.finish()};
  }

  service::Reply run(service::Work& work) {
    Reader reader(work);
    ApiResult<service::Reply> reply = answer(reader, step);
    if (reply) return *std::move(reply);
    refusal = std::move(reply).error();
    return {.status = refusal->status};
  }

  void finish(service::Answer outcome) const {
    if (!outcome) return reply_with_error(*call, error_for(outcome.error()));
    if (refusal) return reply_with_error(*call, *refusal);
    send(*std::move(outcome));
  }

  void send(ApiResult<service::Reply> reply) const {
    if (!reply) return reply_with_error(*call, std::move(reply).error());
    call->reply({reply->status, {{"Content-Type", kXml}}, std::move(reply->body)});
  }
};

}  // namespace

bool Endpoint::serves(const httpd::Request& request) {
  if (request.path != "/") return false;
  return request.method == "POST" ||
         (request.method == "GET" && request.query.find("Action=") != std::string::npos);
}

void Endpoint::handle(const CallPtr& call) {
  if (ApiResult<> begun = submit(call); !begun) reply_with_error(*call, std::move(begun).error());
}

ApiResult<> Endpoint::submit(const CallPtr& call) {
  const Dialect& dialect = dialect_of(call->request());
  BERTH_TRY(gate_.admit(*call, dialect.signing_name));
  aws::Query query = BERTH_TRY(decode(call->request()));
  const Params params = query.params();
  const Action& action = *BERTH_TRY(find_action(dialect, params));
  call->set_operation(std::string(action.name));
  if (const Result<> allowed = authorize(call->principal(), action.permission); !allowed)
    return tl::unexpected(ApiError{"UnauthorizedOperation", allowed.error().message, 403});

  const bool dry_run = !dialect.is_sts() && BERTH_TRY(params.boolean("DryRun")).value_or(false);
  std::string token = BERTH_TRY(read_retry_token(action, params, *call));
  Step step = BERTH_TRY(action.parse(params));
  BERTH_TRY(query.check_all_read());

  const auto job = std::make_shared<Job>(Job{call, dialect, action, offering_ids_, std::move(step), dry_run});
  if (action.effect == Effect::lists) {
    // A step keeps its place in the list, so each try gets a fresh copy.
    reads_.submit({call, std::string(action.name),
                   [job](Reader& reader) { return job->answer(reader, Step(job->step)); },
                   [job](ApiResult<service::Reply> reply) { job->send(std::move(reply)); }});
    return {};
  }
  service::Request request{.principal = call->principal(),
                           .id = call->id(),
                           .action = std::string(action.name),
                           .run = [job](service::Work& work) { return job->run(work); },
                           .done = [job](service::Answer outcome) { job->finish(std::move(outcome)); }};
  // A guest that tries again may have been shown another rate since, and still means the same launch.
  if (!token.empty() && !dry_run) request.retry = {std::move(token), query.canonical("MaxSubletRate")};
  service_.submit(std::move(request));
  return {};
}

void reply_with_error(const Call& call, ApiError error) {
  error.request_id = call.id();
  call.reply(error_response(call.request(), error), error.code);
}

httpd::Response error_response(const httpd::Request& request, const ApiError& error) {
  return {error.status, {{"Content-Type", kXml}}, dialect_of(request).error_xml(error)};
}

}  // namespace berth::server::ec2
