#include "fleet/file/yaml_tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>
#include <algorithm>
#include <map>
#include <sstream>

#include "base/core/text.h"
#include "fleet/bounds.h"

namespace berth::fleet {
namespace {

constexpr std::size_t kDeepestNesting = 16;
constexpr std::size_t kMostWeight = 2 * kMostFleetFileBytes;

// The parser's callbacks can stop it only by throwing, so they throw what it throws itself.
class Refusal : public YAML::Exception {
 public:
  Refusal(int line, const std::string& message) : YAML::Exception(at(line), message) {}

 private:
  static YAML::Mark at(int line) {
    YAML::Mark where;
    where.line = line - 1;
    return where;
  }
};

// Turns a map's alternating keys and values into entries.
void pair_up(Yaml& map) {
  std::map<std::string, int> lines;
  std::vector<Yaml::Ref> merged;
  for (std::size_t i = 0; i + 1 < map.items.size(); i += 2) {
    const Yaml& key = *map.items[i];
    Yaml::Ref value = map.items[i + 1];
    if (key.kind != Yaml::Kind::scalar) throw Refusal(key.line, "a key must be a plain word");
    if (const auto [first, added] = lines.emplace(key.text, key.line); !added) {
      throw Refusal(key.line, fmt::format("{} is given twice, here and on line {}; keep one", quote(key.text),
                                          first->second));
    }
    // The parser places a missing value at whatever follows it.
    if (value->kind == Yaml::Kind::empty) value = std::make_shared<Yaml>(Yaml{.line = key.line});
    if (key.text != "<<") {
      map.entries.push_back({key.text, key.line, value});
    } else {
      merged = value->kind == Yaml::Kind::list ? value->items : std::vector{value};
    }
  }
  for (const auto& source : merged) {
    if (source->kind != Yaml::Kind::map) throw Refusal(lines["<<"], "'<<' takes the alias of a map");
    for (const auto& entry : source->entries) {
      if (lines.emplace(entry.key, entry.line).second) map.entries.push_back(entry);
    }
  }
  map.items.clear();
}

class TreeBuilder : public YAML::EventHandler {
 public:
  Yaml::Ref root = std::make_shared<Yaml>();

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.line = mark.line + 1}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    add({.kind = Yaml::Kind::scalar, .line = mark.line + 1, .text = text, .weight = text.size() + 1}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto named = anchors_.find(anchor);
    if (named == anchors_.end()) throw Refusal(mark.line + 1, "an alias cannot be part of what it names");
    aliased_weight_ += named->second->weight;
    if (aliased_weight_ > kMostWeight) {
      throw Refusal(mark.line + 1, fmt::format("aliases expand to more than {} MiB", kMostWeight >> 20));
    }
    attach(named->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Yaml::Kind::list, mark, anchor);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Yaml::Kind::map, mark, anchor);
  }

  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  // The line on which the innermost unfinished list or map begins, or 0.
  int open_line() const { return open_.empty() ? 0 : open_.back().first.line; }

 private:
  void open(Yaml::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == kDeepestNesting) {
      throw Refusal(mark.line + 1, fmt::format("values nest more than {} deep", kDeepestNesting));
    }
    open_.emplace_back(Yaml{.kind = kind, .line = mark.line + 1}, anchor);
  }

  void close() {
    auto [value, anchor] = std::move(open_.back());
    open_.pop_back();
    if (value.kind == Yaml::Kind::map) pair_up(value);
    add(std::move(value), anchor);
  }

  void add(Yaml value, YAML::anchor_t anchor) {
    const auto shared = std::make_shared<const Yaml>(std::move(value));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = shared;
    attach(shared);
  }

  void attach(const Yaml::Ref& value) {
    if (open_.empty()) {
      root = value;
      return;
    }
    open_.back().first.weight += value->weight;
    open_.back().first.items.push_back(value);
  }

  std::vector<std::pair<Yaml, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, Yaml::Ref> anchors_;
  std::size_t aliased_weight_ = 0;
};

// The likeliest cause of a syntax error on a line that reads `text`.
std::string_view syntax_hint(std::string_view text) {
  if (text.substr(0, text.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
    return "indent with spaces, not tabs";
  }
  for (std::size_t at = text.find('[', 1); at != std::string_view::npos; at = text.find('[', at + 1)) {
    if (text[at - 1] != ' ' && text.substr(0, at).find('"') == std::string_view::npos) {
      return "put a range in quotes, as in \"gpu[01-16]\"";
    }
  }
  return "check the indentation, quotes and brackets here and just above";
}

// The parser scans a whole run of opening brackets before it reports the first, at great cost.
Parsed<> check_brackets(std::string_view text) {
  constexpr int kMostUnclosed = 1000;
  int line = 1;
  int unclosed = 0;
  for (const char letter : text) {
    if (letter == '\n') ++line;
    if (letter == '[' || letter == '{') ++unclosed;
    if ((letter == ']' || letter == '}') && unclosed > 0) --unclosed;
    if (unclosed > kMostUnclosed) return fault(line, "values nest more than {} deep", kDeepestNesting);
  }
  return {};
}

}  // namespace

Parsed<Yaml::Ref> parse_yaml(const std::string& text) {
  BERTH_TRY(check_brackets(text));
  std::istringstream stream(text);
  TreeBuilder first;
  TreeBuilder second;
  try {
    YAML::Parser parser(stream);
    parser.HandleNextDocument(first);
    if (parser.HandleNextDocument(second) && (second.root->kind != Yaml::Kind::empty || parser)) {
      return fault(second.root->line, "a second document begins here; keep the whole fleet in one");
    }
    return first.root;
  } catch (const Refusal& refusal) {
    return fault(refusal.mark.line + 1, "{}", refusal.msg);
  } catch (const YAML::Exception& error) {
    const auto lines = split(text, '\n');
    // An unclosed bracket is noticed late; the mistake is where it opened.
    const bool unclosed = error.msg.ends_with("flow not found") && first.open_line() != 0;
    const int line =
        std::clamp(unclosed ? first.open_line() : error.mark.line + 1, 1, static_cast<int>(lines.size()));
    return fault(line, "this is not valid YAML ({}); {}", quote(error.msg), syntax_hint(lines[line - 1]));
  }
}

}  // namespace berth::fleet
