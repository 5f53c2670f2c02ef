#include "service/identity/roster.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "base/core/encoding.h"
#include "base/core/text.h"
#include "fleet/import/records.h"
#include "fleet/names.h"

namespace berth::service {
namespace {

using fleet::RecordReader;
using Cells = std::vector<std::string>;

constexpr double kMostRosterHours = 1e9;

// The allowances come last.
enum class Topic : std::uint8_t { name, email, role, account, weekly_hours, monthly_hours };
using Topics = std::map<Topic, std::size_t>;  // and their columns

struct Heading {
  Topic topic;
  std::string_view words;
  std::string_view spellings;  // the surest first
};

constexpr auto kHeadings = std::to_array<Heading>({
    {Topic::name, "names", "username user login loginname loginid netid userid uid name"},
    {Topic::email, "e-mail addresses",
     "email emailaddress mail mailaddress useremail primaryemail workemail"},
    {Topic::role, "roles", "role userrole access accesslevel permission permissions rights"},
    {Topic::account, "accounts", "account accountname accountid"},
    {Topic::weekly_hours, "GPU-hours a week"},
    {Topic::monthly_hours, "GPU-hours a month"},
});

const Heading& heading_of(Topic topic) {
  return kHeadings.at(static_cast<std::size_t>(topic));
}

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

// A hyphen in one of the pieces stands for the edge of a word.
bool mentions(std::string_view header, std::string_view pieces) {
  const std::string words = "-" + fleet::slug(header) + "-";
  return std::ranges::any_of(split(pieces, ' '),
                             [&](std::string_view piece) { return words.find(piece) != std::string::npos; });
}

// "Credit hours", "Disk quota" and "GPU-hours used" are not.
bool is_of_allowance(std::string_view header) {
  if (mentions(header, "used usage spent remaining -left- cpu disk storage")) return false;
  if (mentions(header, "allowance quota- budget gpuh gpu-h")) return true;
  return mentions(header, "hours hrs -hr- -h-") &&
         (mentions(header, "gpu week month -wk- -mo- -mth-") || fleet::squeezed(header).starts_with("hours"));
}

bool is_of_money(std::string_view header) {
  const auto has = [&](std::string_view sign) { return header.find(sign) != std::string_view::npos; };
  return mentions(header, "usd -eur -gbp- dollar money cost spend") || has("$") || has("€") || has("£");
}

// Nothing, unless it is plainly a week or plainly a month.
std::optional<Topic> period_of(std::string_view header) {
  const bool is_weekly = mentions(header, "week -wk-");
  if (is_weekly == mentions(header, "month -mo- -mth-")) return std::nullopt;
  if (mentions(header, "weeks- months- weekend weekday -bi -semi")) return std::nullopt;
  return is_weekly ? Topic::weekly_hours : Topic::monthly_hours;
}

// For a header that is none of the spellings in kHeadings.
std::optional<Topic> likely_topic(std::string_view header) {
  if (header.find('@') != std::string_view::npos) return std::nullopt;
  if (is_of_allowance(header)) return period_of(header);
  return mentions(header, "email -e-mail") ? std::optional(Topic::email) : std::nullopt;
}

bool is_spelling(std::string_view header, Topic topic) {
  return is_one_of(fleet::squeezed(header), heading_of(topic).spellings);
}

std::optional<std::size_t> find_column(const Cells& squeezed, std::string_view spellings) {
  for (const std::string_view spelling : split(spellings, ' ')) {
    const auto found = std::ranges::find(squeezed, spelling);
    if (!spelling.empty() && found != squeezed.end()) return found - squeezed.begin();
  }
  return std::nullopt;
}

Topics match_topics(const Cells& header, bool teams_are_accounts) {
  Cells squeezed(header.size());
  std::ranges::transform(header, squeezed.begin(), fleet::squeezed);
  Topics topics;
  for (const Heading& heading : kHeadings) {
    if (const auto column = find_column(squeezed, heading.spellings)) topics[heading.topic] = *column;
  }
  if (const auto team = find_column(squeezed, "team lab group project"); team && teams_are_accounts)
    topics.emplace(Topic::account, *team);
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (const auto topic = likely_topic(header[column])) topics.emplace(*topic, column);
  }
  return topics;
}

// A title can look like a header of one column, so the line that names the most columns wins.
Result<RecordReader> find_roster_header(std::string_view text) {
  std::optional<RecordReader> best;
  std::tuple<std::size_t, bool, std::size_t> best_score;
  for (int line = 1; line <= fleet::kMostTitleLines && !text.empty(); ++line) {
    const std::string_view start = text.substr(0, fleet::kLongestHeader);
    for (const char delimiter : {',', ';', '\t', '|'}) {
      const auto row = RecordReader(start, delimiter, line).next();
      const Topics topics = row ? match_topics(row->cells, true) : Topics();
      if (!topics.contains(Topic::name) && !topics.contains(Topic::email)) continue;
      const bool is_sure =
          topics.contains(Topic::name) || is_spelling(row->cells[topics.at(Topic::email)], Topic::email);
      if (const std::tuple score(topics.size(), is_sure, row->cells.size()); score > best_score) {
        best_score = score;
        best.emplace(text, delimiter, line);
      }
    }
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  if (best) return *best;
  return fail("No column is headed Name, User name or E-mail. Put a row of headers above the users.");
}

Result<> check_roster_header(const Cells& header, const Topics& topics) {
  for (const auto& [topic, column] : topics) {
    if (std::ranges::count(header, fleet::squeezed(header[column]), fleet::squeezed) > 1)
      return fail("Two columns are headed {}. Rename one.", quote(header[column]));
  }
  for (const std::string& title : header) {
    if (is_of_allowance(title) && is_of_money(title)) {
      return fail(
          "The column {} is of money, and only GPU-hours can be imported. Take it out, and set those "
          "limits with `berth user limit`.",
          quote(title));
    }
    if (is_of_allowance(title) && !period_of(title)) {
      return fail("Head the column {} \"GPU-hours per week\" or \"GPU-hours per month\", or take it out.",
                  quote(title));
    }
    const std::optional<Topic> topic = likely_topic(title);
    if (!topic) continue;
    if (const std::string& chosen = header[topics.at(*topic)];
        chosen != title && !is_spelling(chosen, *topic)) {
      return fail("Both {} and {} could hold {}. Take one out.", quote(chosen), quote(title),
                  heading_of(*topic).words);
    }
  }
  return {};
}

Result<Role> read_role(std::string_view cell) {
  const std::string word = fleet::squeezed(cell);
  if (word == "viewer" || word == "readonly") return Role::viewer;
  if (word == "member") return Role::member;
  if (word == "admin" || word == "administrator") return Role::admin;
  return fail(
      "the role {} is not viewer, member or admin; write one of those, or leave it blank and use --role",
      quote(cell));
}

// "20 h" as "20".
std::string_view without_unit(std::string_view cell) {
  const std::size_t unit = std::min(cell.find_first_of("gGhH"), cell.size());
  const bool is_hours =
      is_one_of(fleet::squeezed(cell.substr(unit)), "h hr hrs hour hours gpuh gpuhrs gpuhours");
  return is_hours && unit > 0 ? trim(cell.substr(0, unit)) : cell;
}

// Where cells are parted by semicolons, a comma is the decimal mark.
Result<std::int64_t> read_hours(std::string_view cell, char delimiter) {
  const char grouping = delimiter == ';' ? '.' : ',';
  std::string digits;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    const std::size_t digits_end = std::min(cell.find_first_not_of("0123456789", at + 1), cell.size());
    const bool before_three = digits_end == at + 4 && cell.find_first_of("eE") == std::string_view::npos;
    const bool is_mark = cell[at] == '.' || cell[at] == ',';
    if (before_three && at > 0 && (cell[at] == grouping || cell[at] == ' ' || cell[at] == '\'')) continue;
    if (before_three && is_mark)
      return fail("{} can be read two ways; write the hours as plain digits", quote(cell));
    digits += is_mark ? '.' : cell[at];
  }
  const double hours = parse_real(digits).value_or(-1);
  if (hours < 0 || hours > kMostRosterHours || hours != std::floor(hours))
    return fail("{} is not a whole number of GPU-hours, from 0 to {:.0f}", quote(cell), kMostRosterHours);
  return static_cast<std::int64_t>(hours);
}

// Mail programs copy an address as "Ada <ada@example.org>", or as a link.
std::string bare_address(std::string_view cell) {
  if (const std::size_t open = cell.find('<'); open != std::string_view::npos && cell.ends_with('>'))
    cell = cell.substr(open + 1, cell.size() - open - 2);
  if (cell.starts_with("mailto:")) cell.remove_prefix(7);
  return std::string(cell);
}

// What a cell says that is read as nothing at all.
std::optional<std::string> explain_blank(Topic topic, const std::string& cell) {
  const std::string word = to_lower(cell);
  if (topic == Topic::role && is_one_of(word, "student students"))
    return "Read the role Student as blank, so each who is new is a member, unless --role says otherwise.";
  if (topic == Topic::email && is_one_of(word, "none unlimited n/a - – —"))
    return fmt::format("Read the address {} as blank.", quote(word));
  if (topic >= Topic::weekly_hours && is_one_of(word, "unlimited n/a - – —")) {
    return fmt::format("Read the allowance {} as blank, which changes nothing; 'none' removes a user's own.",
                       quote(word));
  }
  return std::nullopt;
}

Result<> read_cells(const Cells& cells, const Topics& topics, char delimiter, RosterRow& row,
                    std::vector<std::string>& notes) {
  for (const auto& [topic, column] : topics) {
    if (column >= cells.size() || cells[column].empty()) continue;
    const std::string& cell = cells[column];
    if (const auto note = explain_blank(topic, cell)) {
      if (std::ranges::count(notes, *note) == 0) notes.push_back(*note);
      continue;
    }
    if (topic == Topic::name) row.name = cell;
    if (topic == Topic::email) row.email = bare_address(cell);
    if (topic == Topic::account) row.account = cell;
    if (topic == Topic::role) row.role = BERTH_TRY(read_role(cell));
    if (topic < Topic::weekly_hours) continue;
    const BudgetKind kind =
        topic == Topic::weekly_hours ? BudgetKind::gpu_hours_per_week : BudgetKind::gpu_hours_per_month;
    if (to_lower(cell) == "none") {
      row.lifted.insert(kind);
    } else {
      row.allowance[kind] = BERTH_TRY(read_hours(without_unit(cell), delimiter));
    }
  }
  return {};
}

Result<Roster> read_roster_rows(RecordReader& reader, const fleet::Row& header, const Topics& topics) {
  const std::size_t width = reader.width();
  Roster roster;
  std::vector<std::string> skipped;
  for (int number = header.line + 1; !reader.done(); ++number) {
    if (roster.rows.size() + skipped.size() > kMostRosterRows) break;
    if (reader.at_comment()) {
      reader.skip_line();
      skipped.push_back(std::to_string(number));
      continue;
    }
    const auto record = reader.next();
    if (!record) return fail("Row {}: {}.", number, record.error().message);
    if (fleet::says_nothing(*record) || record->cells == header.cells) continue;
    RosterRow row{.number = number};
    if (const Result<> read = read_cells(record->cells, topics, reader.delimiter(), row, roster.notes); !read)
      row.fault = read.error().message;
    if (record->cells.size() > width)
      row.fault =
          "it has more cells than the header; put quotation marks around a cell that holds the delimiter";
    if (fleet::is_total(*record) && row.email.find('@') == std::string::npos && !row.role) {
      skipped.push_back(std::to_string(number));
    } else {
      roster.rows.push_back(std::move(row));
    }
  }
  if (roster.rows.size() + skipped.size() > kMostRosterRows)
    return fail("A file may have {} rows. Split this one.", kMostRosterRows);
  if (roster.rows.empty()) return fail("There are no users below the header on row {}.", header.line);
  if (!skipped.empty())
    roster.notes.push_back(
        fmt::format("Left out the rows with a comment or a total: {}.", fleet::some_of(skipped)));
  return roster;
}

// A column that is headed just "Name" often holds "Ada Lovelace", or "Ada" beside a column of surnames.
bool holds_real_names(const Cells& header, std::size_t column, const std::vector<RosterRow>& rows) {
  if (fleet::squeezed(header[column]) != "name") return false;
  const auto is_surname = [](const std::string& title) {
    return is_one_of(fleet::squeezed(title), "surname lastname familyname");
  };
  const auto has_space = [](const RosterRow& row) { return row.name.find(' ') != std::string::npos; };
  return std::ranges::any_of(header, is_surname) ||
         2 * std::ranges::count_if(rows, has_space) > std::ssize(rows);
}

std::string describe_columns(const fleet::Row& header, const Topics& topics) {
  std::vector<std::string> read;
  Cells others = header.cells;
  for (const auto& [topic, column] : topics) {
    read.push_back(fmt::format("{} from {}", heading_of(topic).words, quote(header.cells[column])));
    others[column].clear();
  }
  std::erase(others, "");
  for (std::string& title : others) title = quote(title);
  return fmt::format("Under the header on row {}, read {}.{}", header.line, join(read, ", "),
                     others.empty() ? "" : fmt::format(" Left out {}.", fleet::some_of(others)));
}

}  // namespace

Result<Roster> read_roster(std::string_view bytes, bool teams_are_accounts) {
  if (bytes.size() > kMostRosterBytes) return fail("A file may have {} MiB.", kMostRosterBytes >> 20);
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0"))
    return fail("This is a workbook. Save its sheet as CSV, and give that.");
  const Result<std::string> text = decode_text(bytes);
  if (!text) return fail("The file cannot be read: {}.", text.error().message);
  RecordReader reader = BERTH_TRY(find_roster_header(*text));
  const auto header = reader.next();
  if (!header) return fail("Row {}: {}.", header.error().line, header.error().message);
  Topics topics = match_topics(header->cells, teams_are_accounts);
  BERTH_TRY(check_roster_header(header->cells, topics));
  Roster roster = BERTH_TRY(read_roster_rows(reader, *header, topics));
  if (topics.contains(Topic::email) && topics.contains(Topic::name) &&
      holds_real_names(header->cells, topics.at(Topic::name), roster.rows)) {
    topics.erase(Topic::name);
  }
  if (!topics.contains(Topic::name)) {
    for (RosterRow& row : roster.rows) row.name = to_lower(row.email);
    roster.named_by_address = true;
    roster.notes.emplace_back(
        "No column holds user names, so users are found by their e-mail addresses, and new ones are named by "
        "them.");
  }
  roster.notes.insert(roster.notes.begin(), describe_columns(*header, topics));
  return roster;
}

}  // namespace berth::service
