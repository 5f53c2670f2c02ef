#include <algorithm>
#include <map>
#include <set>

#include "base/core/text.h"
#include "buyer/shell/workplace.h"
#include "cli/framework/client_options.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/bookings.h"
#include "cli/shared/clusters.h"
#include "cli/shared/idle_terms.h"
#include "cli/shared/prices.h"
#include "cli/shared/times.h"
#include "cli/shared/wait_list.h"

namespace berth::cli {
namespace {

struct BelongingRows {
  FleetClock clock;
  bool for_people = false;
  json::Array rows;

  // Until its machines are ended, which may be before the booking is.
  void add_time_left(json::Object& row, Time start, std::optional<Time> last) const {
    const Duration left = std::max(last.value_or(kForever) - std::max(start, clock.now), Duration());
    row["seconds_left"] = last ? json::Value(left.count()) : json::Value();
    if (!for_people) return;
    const auto rounded = [](Duration length) {
      using std::chrono::floor;
      if (length >= kDay) return format_duration(floor<std::chrono::hours>(length));
      return format_duration(length >= kMinute ? floor<std::chrono::minutes>(length) : length);
    };
    row["left"] = start > clock.now ? "starts in " + rounded(start - clock.now) : last ? rounded(left) : "";
  }

  void add(const api::Reservation& booking) {
    json::Object row{{"kind", "booking"}, {"id", booking.id}};
    for (const auto& [key, value] : booking_json(booking)) row[key] = value;
    row["user"] = json::encode(booking.user);
    add_time_left(row, booking.start, booking.terminate_at ? booking.terminate_at : booking.end);
    if (for_people) row["when"] = describe_span(clock.zone, booking.start, booking.end);
    rows.push_back(std::move(row));
  }

  void add(const api::WaitingRequest& request) {
    json::Object row{{"kind", "booking"}, {"id", request.id}};
    for (const auto& [key, value] : request_json(request)) row[key] = value;
    row["user"] = json::encode(request.user);
    row["seconds_left"] = request.seconds;
    if (for_people) row["when"] = describe_window(clock, request);
    if (for_people && request.place) row["left"] = fmt::format("number {} in line", *request.place);
    rows.push_back(std::move(row));
  }

  void add(const api::Instance& machine, bool under_booking) {
    const std::string booking = buyer::booking_of(machine);
    const json::Value sent = json::encode(machine);
    json::Object row{{"kind", "machine"},
                     {"id", (for_people && under_booking ? "  " : "") + machine.id},
                     {"instance_id", machine.id},
                     {"reservation_id", booking.empty() ? json::Value() : json::Value(booking)},
                     {"state", api::name_of(machine.state)},
                     {"instance_type", machine.instance_type},
                     {"availability_zone", machine.zone},
                     {"start_date", format_time(machine.launched_at)},
                     {"end_date", sent.at("terminate_at")}};
    for (const char* key : {"address", "port", "login", "note", "user"}) row[key] = sent.at(key);
    add_time_left(row, machine.launched_at, machine.terminate_at);
    if (for_people && machine.address && machine.port.value_or(22) != 22)
      row["address"] = fmt::format("{} port {}", *machine.address, *machine.port);
    rows.push_back(std::move(row));
  }
};

void note_shortfall(const api::Reservation& booking) {
  if (booking.short_by > 0)
    warn(fmt::format("{} is short of {}{}", booking.id, count_of(booking.short_by, "slot"),
                     booking.associations.empty() ? ", since nodes are out of service" : ""));
  if (booking.at_risk > 0)
    warn(fmt::format("{} has {} at risk, since nodes are or will be out of service", booking.id,
                     count_of(booking.at_risk, "slot")));
}

void note_idleness(const std::string& id, const std::optional<api::Activity>& activity,
                   const TimeZone& zone) {
  if (activity && activity->reclaim_at && !activity->reclaimed)
    warn(fmt::format("{} is idle, and is taken back at {} unless its GPUs work", id,
                     describe_time(zone, *activity->reclaim_at)));
}

// EC2's reply to a launch has no place for this term.
void note_idle_terms_of(const std::multimap<std::string, const api::Instance*>& machines) {
  std::map<std::int64_t, std::vector<std::string>> by_seconds;
  for (const auto& [booking, machine] : machines) {
    const bool is_live =
        machine->state == api::InstanceState::pending || machine->state == api::InstanceState::running;
    if (is_live && machine->reclaim_idle_after_seconds)
      by_seconds[*machine->reclaim_idle_after_seconds].push_back(machine->id);
  }
  for (const auto& [seconds, ids] : by_seconds) {
    note(fmt::format("Stopped if measured as idle for {}, unless your account is exempt: {}.",
                     format_duration(Duration(seconds)), join(ids, ", ")));
  }
}

void note_disuse(const api::Reservation& booking, const TimeZone& zone) {
  if (booking.no_show_at && booking.no_show_at < booking.end.value_or(kForever)) {
    const std::string deadline = fmt::format("{} is released at {} unless something runs in it", booking.id,
                                             describe_time(zone, *booking.no_show_at));
    if (booking.no_show_warned) {
      warn(deadline);
    } else if (booking.state == api::State::active) {
      note(deadline + ".");
    }
  }
  note_idleness(booking.id, booking.activity, zone);
}

void note_lending(const api::Reservation& booking) {
  if (!booking.lending) return;
  if (booking.lending->borrowed_gpus > 0) {
    note(fmt::format("{} has lent {}. Your own launch gets them back in two minutes.", booking.id,
                     count_of(booking.lending->borrowed_gpus, "GPU")));
  } else if (booking.lending->count != 0) {
    note(fmt::format("{} lends its idle slots. Nobody is borrowing them now.", booking.id));
  }
}

void note_sharing(const api::Reservation& booking, const std::string& account_id) {
  if (booking.account_id == account_id) {
    int used = 0;
    for (const api::Guest& guest : booking.guests) used += guest.used;
    if (!booking.guests.empty())
      note(fmt::format("{} is shared. Guests use {} of its {}.", booking.id, used,
                       count_of(booking.count, "slot")));
    return;
  }
  std::string terms;
  const auto guest = std::ranges::find(booking.guests, account_id, &api::Guest::account_id);
  if (guest != booking.guests.end() && guest->max_count)
    terms += fmt::format(" You may use {} of its {}.", *guest->max_count, count_of(booking.count, "slot"));
  if (guest != booking.guests.end() && guest->rate > Money())
    terms += fmt::format(" Its holder charges you {} an hour for each machine.", dollars(guest->rate));
  note(fmt::format("{} is another account's, and is shared with you.{}", booking.id, terms));
}

void note_waits(const api::Reservation& booking) {
  for (const api::Association& association : booking.associations) {
    const std::string waits = association.waiting_for.value_or("");
    // Before its start, any trouble is named after that time.
    if (waits.empty() || waits.ends_with(format_time(booking.start))) continue;
    warn(printable(fmt::format("{} has {} of its {} in the cluster {}, and waits for {}", booking.id,
                               association.ready, count_of(association.count, "node"), association.cluster,
                               waits)));
  }
}

void note_sbatch(const api::Reservation& booking) {
  for (const api::Association& association : booking.associations) {
    if (association.sbatch)
      note(fmt::format("{} is in the Slurm cluster {}. Submit a job to it with:\n  {}", booking.id,
                       printable(association.cluster), printable(*association.sbatch)));
  }
}

// What the server ended within the last hour, and so is missing from the list.
Result<> note_endings(const client::ApiClient& server, const buyer::Belongings& held, bool everyones) {
  const auto bookings = server.list(api::kListReservations, {.recent = true});
  if (!bookings && bookings.error().code == "UnknownParameter") return {};  // from before the wait list
  for (const api::Reservation& booking : BERTH_TRY(bookings)) {
    if (const auto why = describe_taking_back(booking); why && (everyones || held.is_mine(booking)))
      warn(*why);
  }
  for (const api::WaitingRequest& request :
       BERTH_TRY(server.list(api::kListWaitingRequests, {.history = true}))) {
    if (!request.reason || request.finished_at.value_or(Time()) + kHour <= held.now) continue;
    if (everyones || held.user.empty() || request.user == held.user)
      warn(printable(fmt::format("{} has left the wait list. {}", request.id, *request.reason)));
  }
  return {};
}

// A --for that this server accepts.
std::string_view sample_length(const Result<api::Catalog>& catalog) {
  if (!catalog || Duration(catalog->block_step_seconds) != kHour) return "1d";
  const std::optional<std::int64_t> longest = catalog->max_booking_length_seconds;
  return longest && Duration(*longest) < 4 * kHour ? "1h" : "4h";
}

std::string describe_nothing_held(const Arguments& arguments, const buyer::Belongings& held) {
  if (held.oversees) {
    return "No bookings or machines in your own account. `berth admin reservations` lists every account's "
           "bookings.";
  }
  if (held.is_viewer) return "No bookings or machines.";
  return fmt::format("No bookings or machines. `berth book --gpus 1 --for {}` books.",
                     sample_length(catalog_of(arguments)));
}

Result<Exit> list_belongings(const Arguments& arguments) {
  const client::Client client =
      BERTH_TRY(open_berth_server(arguments, "On AWS, `berth capacity` shows your reservations and blocks."));
  BelongingRows listing{BERTH_TRY(fleet_clock(arguments)), output_format(arguments) == Format::table};
  // Before the bookings, so that one which is filled between the two reads is not missed.
  const std::vector<api::WaitingRequest> requests = BERTH_TRY(waiting_requests(client::ApiClient(client)));
  buyer::Belongings held = BERTH_TRY(buyer::Belongings::read(client));
  const bool everyones = arguments.flag("--all") || held.is_viewer;
  const auto is_left_out = [&](const auto& thing) { return !everyones && !held.is_mine(thing); };
  std::multimap<std::string, const api::Instance*> machines;
  for (const api::Instance& machine : held.machines) {
    if (is_left_out(machine)) continue;
    if (const auto loss = buyer::describe_loss(machine)) warn(printable(*loss));
    if (const auto stranding = buyer::describe_stranding(machine, held)) note(*stranding);
    if (machine.state == api::InstanceState::stopped &&
        machine.reason.value_or("").starts_with("Its GPUs stayed idle"))
      warn(machine.id + " was stopped, since its GPUs stayed idle.");
    if (machine.state == api::InstanceState::running)
      note_idleness(machine.id, machine.activity, listing.clock.zone);
    if (machine.state != api::InstanceState::terminated)
      machines.emplace(buyer::booking_of(machine), &machine);
  }
  note_idle_terms_of(machines);
  if (listing.for_people) BERTH_TRY(note_endings(client::ApiClient(client), held, everyones));
  std::set<std::string> series;
  for (const api::Reservation& booking : held.bookings) {
    if (is_left_out(booking)) continue;
    listing.add(booking);
    note_shortfall(booking);
    note_disuse(booking, listing.clock.zone);
    note_lending(booking);
    note_sharing(booking, held.account_id);
    if (takes_work(booking, listing.clock.now)) {
      note_waits(booking);
      if (series.insert(booking.series_id.value_or(booking.id)).second) note_sbatch(booking);
    }
    while (const auto inside = machines.extract(booking.id)) listing.add(*inside.mapped(), true);
  }
  for (const auto& [booking, machine] : machines) listing.add(*machine, false);
  for (const api::WaitingRequest& request : requests) {
    const bool is_filled = std::ranges::count(held.bookings, request.id, &api::Reservation::id) > 0;
    if (is_filled || !(everyones || held.user.empty() || request.user == held.user)) continue;
    listing.add(request);
    note_passed_over(request);
  }
  Layout layout{.table = {{"id"},
                          {"state"},
                          {"instance_type", "TYPE"},
                          {"gpus"},
                          {"when"},
                          {"left"},
                          {"login"},
                          {"address"}},
                .csv = {"kind", "id", "reservation_id", "state", "instance_type", "gpus", "start_date",
                        "end_date", "seconds_left", "login", "address", "port", "user", "start_by", "place"},
                .when_empty = listing.rows.empty() ? describe_nothing_held(arguments, held) : ""};
  if (everyones) layout.table.insert(layout.table.begin() + 1, {"user"});
  return show(arguments, listing.rows, layout);
}

}  // namespace

Commands ls_commands() {
  return {{
      .name = "ls",
      .summary = "List your bookings and machines on a Berth server",
      .description = "Bookings come earliest first, each with its machines below it. The time left is until "
                     "machines are ended, which may be a little before the booking's end. Requests on the "
                     "wait list come last, with their places in line.",
      .options = Options{{.name = "--all", .help = "Everyone's in the account, with whose each is"}} +
                 client_options(),
      .examples = {{"What is booked, and where to log in", "berth ls"}},
      .run = list_belongings,
  }};
}

}  // namespace berth::cli
