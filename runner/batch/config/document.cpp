#include "runner/batch/config/document.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "runner/base/text.h"

namespace pipeline {
namespace {

// YAML takes the braces of ${width} and {stem} for a map when they stand inside one, or start a value.
// They pass through the parser as these bytes, which keeps every column where it was.
constexpr char kOpenMask = '\x1c';
constexpr char kCloseMask = '\x1d';

std::string mask_fields(std::string text) {
  constexpr std::string_view kNameLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:";
  for (std::size_t open = text.find('{'); open != std::string::npos; open = text.find('{', open + 1)) {
    const std::size_t close = text.find_first_not_of(kNameLetters, open + 1);
    if (close == std::string::npos || text[close] != '}') continue;
    const std::string name = to_lower(std::string_view(text).substr(open + 1, close - open - 1));
    if ((open > 0 && text[open - 1] == '$') || name == "name" || name == "stem" || name == "ext" ||
        name == "dir" || name == "frame" || name.starts_with("frame:")) {
      text[open] = kOpenMask;
      text[close] = kCloseMask;
    }
  }
  return text;
}

std::shared_ptr<Node> node_at(const std::shared_ptr<const SourceText>& source, const YAML::Mark& mark) {
  auto node = std::make_shared<Node>();
  node->source = source;
  if (!source->text.empty()) {
    node->line = mark.line + 1;
    node->column = mark.column + 1;
  }
  return node;
}

class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::shared_ptr<const SourceText> source, const DocumentLimits& limits)
      : source_(std::move(source)), limits_(limits) {}

  NodePtr root() const { return root_ ? root_ : node_at(source_, YAML::Mark::null_mark()); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The parser marks an empty value at whatever follows it; its key is the better place.
    const auto node = node_at(source_, mark);
    if (!open_.empty() && open_.back().key) {
      node->line = open_.back().key->line;
      node->column = open_.back().key->column;
    }
    add(node, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) node_at(source_, mark)->reject("this alias stands inside what it refers to");
    add(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const auto node = node_at(source_, mark);
    if (tag.size() > 1 && tag.starts_with('!')) {
      node->reject("YAML reads " + in_quotes(tag) + " as a tag; put the value in quotes");
    }
    node->kind = Node::Kind::scalar;
    node->text = value;
    std::ranges::replace(node->text, kOpenMask, '{');
    std::ranges::replace(node->text, kCloseMask, '}');
    add(node, anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::list, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::map, mark, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    std::shared_ptr<Node> node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    NodePtr key;  // Waits for its value.
  };

  void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    open_.push_back({node_at(source_, mark), anchor});
    open_.back().node->kind = kind;
    if (std::ssize(open_) > limits_.nesting) reject_nesting(*open_.back().node, limits_);
  }

  void close() {
    const Collection closed = std::move(open_.back());
    open_.pop_back();
    add(closed.node, closed.anchor);
  }

  void add(const NodePtr& node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      add_document(node);
    } else if (Collection& parent = open_.back(); parent.node->kind == Node::Kind::list) {
      parent.node->items.push_back(node);
    } else if (parent.key) {
      parent.node->entries.push_back({std::move(parent.key), node});
    } else {
      parent.key = node;
    }
  }

  void add_document(const NodePtr& node) {
    // The parser makes endless empty documents of some stray characters, such as a leading comma.
    constexpr int kMostDocuments = 16;
    if (++documents_ > kMostDocuments) node->reject("this is not valid YAML");
    if (node->kind == Node::Kind::null) return;
    if (root_) node->reject("a config is one YAML document, and a second starts here");
    root_ = node;
  }

  std::shared_ptr<const SourceText> source_;
  DocumentLimits limits_;
  NodePtr root_;
  int documents_ = 0;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, NodePtr> anchors_;
};

// The parser would misread these without complaint.
void reject_false_spaces(const SourceText& source) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  int number = 0;
  for (const std::string_view line : split(source.text, '\n')) {
    ++number;
    const std::size_t start = line.find_first_not_of(" \t\r");
    if (start == std::string_view::npos || line[start] == '#') continue;
    const auto reject = [&](std::size_t column, const char* message) {
      throw UsageError({source.name, number, static_cast<int>(column) + 1, std::string(line)}, message);
    };
    if (const std::size_t tab = line.find('\t'); tab < start)
      reject(tab, "this line is indented with a tab; YAML needs spaces");
    const std::size_t space = line.substr(0, line.find(" #")).find(kNoBreakSpace);
    if (space != std::string_view::npos &&
        (space == start || line[space - 1] == ':' || (space == start + 1 && line[start] == '-'))) {
      reject(space, "this is a no-break space, as text copied from a page has; YAML needs a plain one");
    }
  }
}

std::string hint_for(const Origin& origin) {
  const std::size_t column = std::max(origin.column, 1) - 1;
  if (column < origin.line_text.size() && std::string_view("*%@").find(origin.line_text[column]) < 3) {
    return fmt::format("; a value that starts with {} needs quotes", origin.line_text[column]);
  }
  if (origin.line_text.starts_with("```")) return "; remove the lines of backticks";
  if (origin.line_text.find('\\') != std::string::npos) return "; write paths with /, not \\";
  return "; check the indentation, colons, quotes and brackets here and on the line above";
}

}  // namespace

Origin Node::origin() const {
  if (line == 0) return {source->name};
  const auto lines = split(source->text, '\n');
  std::string_view written = std::ssize(lines) >= line ? lines[line - 1] : "";
  if (written.ends_with('\r')) written.remove_suffix(1);
  return {source->name, line, column, std::string(written)};
}

void Node::reject(const std::string& message) const { throw UsageError(origin(), message); }

void reject_nesting(const Node& node, const DocumentLimits& limits) {
  node.reject(
      fmt::format("the config nests more than {} deep; raise it with --limit nesting=N", limits.nesting));
}

NodePtr parse_document(SourceText source, const DocumentLimits& limits) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (source.text.starts_with(kByteOrderMark)) source.text.erase(0, kByteOrderMark.size());
  for (std::size_t i = 0; i < source.text.size(); ++i) {
    // A lone carriage return ends a line in YAML, but not in yaml-cpp. In UTF-16 a zero byte follows it.
    const char next = source.text[i + 1];
    if (source.text[i] == '\r' && next != '\n' && next != '\0') source.text[i] = '\n';
  }
  reject_false_spaces(source);

  const auto shared = std::make_shared<const SourceText>(std::move(source));
  std::istringstream stream(mask_fields(shared->text));
  TreeBuilder builder(shared, limits);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const Origin origin = node_at(shared, error.mark)->origin();
    throw UsageError(origin, "this is not valid YAML: " + printable(error.msg) + hint_for(origin));
  }
  return builder.root();
}

NodePtr flag_value(const std::string& flag, const std::string& text) {
  const auto node = node_at(std::make_shared<const SourceText>(SourceText{flag}), YAML::Mark::null_mark());
  node->kind = Node::Kind::scalar;
  node->text = text;
  node->is_from_flag = true;
  return node;
}

}  // namespace pipeline
