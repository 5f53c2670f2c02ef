#include <libpq-fe.h>
#include <poll.h>
#include <array>
#include <cerrno>
#include <map>

#include "base/core/text.h"
#include "store/sql/connection.h"

namespace berth::sql {
namespace {

constexpr Oid kBytea = 17;
constexpr Oid kInt8 = 20;
constexpr Oid kText = 25;
constexpr int kBinary = 1;
constexpr int kMostUnanswered = 1000;

using PgResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

class PostgresRow final : public Row {
 public:
  explicit PostgresRow(const PGresult* result) : result_(result) {}

  // Big-endian, and of any width, so booleans too.
  std::int64_t integer(int column) const override {
    const std::string_view raw = bytes(column);
    std::uint64_t value = !raw.empty() && static_cast<signed char>(raw.front()) < 0 ? ~std::uint64_t{0} : 0;
    for (const char byte : raw) value = value << 8 | static_cast<unsigned char>(byte);
    return static_cast<std::int64_t>(value);
  }

  std::string_view bytes(int column) const override {
    return {PQgetvalue(result_, 0, column), static_cast<std::size_t>(PQgetlength(result_, 0, column))};
  }

 private:
  const PGresult* result_;
};

// Values in the binary form that libpq sends.
struct Parameters {
  explicit Parameters(const Values& values) : numbers(values.size()), formats(values.size(), kBinary) {
    for (const Value& value : values) {
      if (const auto* number = std::get_if<std::int64_t>(&value)) {
        auto& bytes = numbers[types.size()];
        for (std::size_t at = 0; at < bytes.size(); ++at)
          bytes[at] = static_cast<char>(*number >> (56 - 8 * at));
        add(kInt8, {bytes.data(), bytes.size()});
      } else if (const auto* text = std::get_if<std::string_view>(&value)) {
        add(kText, *text);
      } else {
        add(kBytea, std::get<Blob>(value).bytes);
      }
    }
  }

  void add(Oid type, std::string_view bytes) {
    types.push_back(type);
    data.push_back(bytes.empty() ? "" : &bytes.front());
    lengths.push_back(static_cast<int>(bytes.size()));
  }

  std::vector<std::array<char, 8>> numbers;
  std::vector<int> formats;
  std::vector<Oid> types;
  std::vector<const char*> data;
  std::vector<int> lengths;
};

tl::unexpected<Error> error_from(std::string_view message) {
  return fail("PostgreSQL: {}", trim(message.substr(0, message.find('\n'))));
}

// libpq says on a line of its own why each host would not do, and indents its advice.
std::string on_one_line(std::string_view message) {
  std::vector<std::string> causes;
  for (const std::string_view line : split(message, '\n')) {
    if (!line.empty() && !line.starts_with('\t')) causes.emplace_back(line);
  }
  return join(causes, "; ");
}

// Always in pipeline mode, and never blocking, so that a batch takes one round trip and a silent server
// cannot hold us for ever.
class Postgres final : public Connection {
 public:
  Postgres(PGconn* connection, std::chrono::milliseconds patience)
      : connection_(connection, PQfinish), patience_(patience) {}

  Result<> open() {
    if (PQstatus(raw()) != CONNECTION_OK) return hang_up(on_one_line(PQerrorMessage(raw())).c_str());
    PQsetNoticeProcessor(raw(), [](void*, const char*) {}, nullptr);
    if (PQsetnonblocking(raw(), 1) != 0 || PQenterPipelineMode(raw()) == 0) return hang_up();
    return execute(
        "SELECT set_config('synchronous_commit', 'on', false) "
        "WHERE current_setting('synchronous_commit') = 'off'");
  }

  Engine engine() const override { return Engine::postgres; }

  Result<> query(std::string_view text, const Values& values, const RowVisitor& visit) override {
    BERTH_TRY(enqueue(text, values));
    return collect(&visit);
  }

  Result<> send(std::string_view text, const Values& values) override {
    BERTH_TRY(enqueue(text, values));
    return unanswered_ < kMostUnanswered ? Result<>() : collect(nullptr);
  }

 private:
  PGconn* raw() const { return connection_.get(); }

  tl::unexpected<Error> hang_up(const char* why = nullptr) {
    auto failure = error_from(why != nullptr ? why : PQerrorMessage(raw()));
    connection_.reset();
    return failure;
  }

  Result<> enqueue(std::string_view text, const Values& values) {
    if (!connection_) return error_from("the connection was lost");
    const Parameters parameters(values);
    const int count = static_cast<int>(values.size());
    auto kept = statements_.find(text);
    if (kept == statements_.end()) {
      kept = statements_.emplace(text, fmt::format("s{}", ++prepared_)).first;
      if (PQsendPrepare(raw(), kept->second.c_str(), kept->first.c_str(), count, parameters.types.data()) ==
          0) {
        return hang_up();
      }
      ++unanswered_;
    }
    if (PQsendQueryPrepared(raw(), kept->second.c_str(), count, parameters.data.data(),
                            parameters.lengths.data(), parameters.formats.data(), kBinary) == 0) {
      return hang_up();
    }
    ++unanswered_;
    return {};
  }

  Result<PgResult> next_result() {
    while (PQisBusy(raw()) != 0) {
      const int unsent = PQflush(raw());
      if (unsent < 0) return hang_up();
      // Flushing may have read the answer.
      if (PQisBusy(raw()) == 0) break;
      pollfd socket{PQsocket(raw()), static_cast<short>(unsent > 0 ? POLLIN | POLLOUT : POLLIN), 0};
      const int ready = ::poll(&socket, 1, static_cast<int>(patience_.count()));
      if (ready == 0) return hang_up("the server did not answer in time");
      if ((ready < 0 && errno != EINTR) || PQconsumeInput(raw()) == 0) return hang_up();
    }
    return PgResult(PQgetResult(raw()), PQclear);
  }

  // Waits for everything that has been queued. `visit` gets the rows of the last statement.
  Result<> collect(const RowVisitor* visit) {
    if (PQpipelineSync(raw()) == 0) return hang_up();
    Result<> outcome;
    for (; unanswered_ > 0; --unanswered_) {
      const bool streams = unanswered_ == 1 && visit != nullptr && outcome;
      if (streams && PQsetSingleRowMode(raw()) == 0) return hang_up("rows could not be streamed");
      while (const PgResult result = BERTH_TRY(next_result())) {
        const ExecStatusType status = PQresultStatus(result.get());
        if (outcome && status == PGRES_FATAL_ERROR) outcome = error_from(PQresultErrorMessage(result.get()));
        if (outcome && streams && status == PGRES_SINGLE_TUPLE) outcome = (*visit)(PostgresRow(result.get()));
        if (PQstatus(raw()) != CONNECTION_OK) return hang_up();
      }
    }
    if (PQresultStatus(BERTH_TRY(next_result()).get()) != PGRES_PIPELINE_SYNC) return hang_up();
    // Whatever was being prepared after the failure was skipped.
    if (!outcome) statements_.clear();
    return outcome;
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
  std::chrono::milliseconds patience_;
  std::map<std::string, std::string, std::less<>> statements_;  // to their names
  std::uint64_t prepared_ = 0;
  int unanswered_ = 0;
};

}  // namespace

Result<std::unique_ptr<Connection>> open_postgres(const std::string& url, std::chrono::milliseconds patience,
                                                  Host host) {
  PQconninfoOption* parsed = PQconninfoParse(url.c_str(), nullptr);
  if (parsed == nullptr) return fail("the database's URL should look like postgresql://USER@HOST:5432/NAME");
  PQconninfoFree(parsed);

  // The URL comes last, so that what it says wins.
  const std::array<const char*, 7> keys{"connect_timeout",
                                        "keepalives_idle",
                                        "client_encoding",
                                        "fallback_application_name",
                                        "target_session_attrs",
                                        "dbname",
                                        nullptr};
  const char* session = host == Host::writable ? "read-write" : nullptr;
  const std::array<const char*, 7> values{"3", "10", "UTF8", "berth", session, url.c_str(), nullptr};
  auto connection = std::make_unique<Postgres>(PQconnectdbParams(keys.data(), values.data(), 1), patience);
  BERTH_TRY(connection->open());
  return connection;
}

}  // namespace berth::sql
