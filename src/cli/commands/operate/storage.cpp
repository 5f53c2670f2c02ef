#include "base/core/text.h"
#include "base/json/codec.h"
#include "cli/framework/command.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "service/storage/admin.h"

namespace berth::cli {
namespace {

Result<Exit> verify(const Arguments& arguments) {
  const service::Verification found =
      BERTH_TRY(service::verify(arguments.text("--data"), arguments.text("--database")));
  print_record(output_format(arguments), json::Object{{"sound", found.problems.empty()},
                                                      {"live_records", found.live_records},
                                                      {"past_reservations", found.past_reservations},
                                                      {"past_instances", found.past_instances},
                                                      {"past_requests", found.past_requests},
                                                      {"events", found.events},
                                                      {"charges", found.charges},
                                                      {"audit_entries", found.audit_entries},
                                                      {"problems", json::encode(found.problems)}});
  if (found.problems.empty()) return Exit::done;
  return fail("this ledger should not be served: {}", found.problems.front());
}

Result<Exit> migrate(const Arguments& arguments) {
  const std::int64_t rows =
      BERTH_TRY(service::migrate(arguments.text("--data"), arguments.text("--database")));
  const std::string done =
      rows > 0 ? "Moved " + count_of(rows, "row") : "The ledger was copied earlier, and the move is finished";
  note(done + ". From now on, serve this folder with --database.");
  return Exit::done;
}

}  // namespace

Commands storage_commands() {
  const Option data{.name = "--data", .value = "DIR", .help = "The server's data folder", .required = true};
  return {
      {.name = "admin verify",
       .summary = "Check a server's database for anything inconsistent",
       .description =
           "Reads the database itself, so it runs on the server's machine and needs no key. It may run "
           "while the ledger is served. Exits with 1 if anything is wrong.",
       .options = {data,
                   {.name = "--database", .value = "URL", .help = "PostgreSQL, if the ledger is there"},
                   output_option()},
       .examples = {{"Check a restored backup before serving it",
                     "berth admin verify --data /var/lib/berth"}},
       .run = verify},
      {.name = "admin migrate",
       .summary = "Move a stopped server's ledger from SQLite to PostgreSQL",
       .description =
           "Verifies the ledger, then copies all of it in one transaction. The SQLite file is kept as "
           "berth.db.migrated. If it is cut short, run it again.",
       .options = {data,
                   {.name = "--database",
                    .value = "URL",
                    .help = "A PostgreSQL database that holds no ledger",
                    .required = true}},
       .examples = {{"Move a ledger, so that replicas can share it",
                     "berth admin migrate --data /var/lib/berth --database postgresql://berth@db/berth"}},
       .run = migrate},
  };
}

}  // namespace berth::cli
