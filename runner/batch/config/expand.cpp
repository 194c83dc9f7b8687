#include "runner/batch/config/expand.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runner/base/text.h"

namespace pipeline {
namespace {

bool is_vars(const Node::Entry& entry) { return to_lower(entry.key->text) == "vars"; }

std::shared_ptr<Node> empty_like(const Node& node) {
  return std::make_shared<Node>(
      Node{.kind = node.kind, .source = node.source, .line = node.line, .column = node.column});
}

// Inside braces a comma ends the value, so {sigma: 1,5} is sigma 1 and a key 5.
void reject_split_value(const Node::Entry& previous, const Node::Entry& entry) {
  const std::string& before = previous.value->text;
  const std::string& after = entry.key->text;
  if (entry.value->kind != Node::Kind::null || before.empty() || after.empty()) return;
  if (!is_digit(before.back()) || !is_digit(after.front())) return;
  const std::string written = in_quotes(before + "," + after);
  if (to_lower(previous.key->text) != "frames" && parse_number<double>(before + "." + after)) {
    previous.value->reject(fmt::format("{} has a decimal comma; write {}.{}", written, before, after));
  }
  previous.value->reject(fmt::format("the comma in {} ends the value; put the value in quotes", written));
}

void check_keys(const Node& map) {
  std::map<std::string, int> lines;
  for (std::size_t i = 0; i < map.entries.size(); ++i) {
    const Node& key = *map.entries[i].key;
    if (key.kind != Node::Kind::scalar) key.reject("a key must be a name");
    if (i > 0) reject_split_value(map.entries[i - 1], map.entries[i]);
    const auto [first, is_new] = lines.emplace(to_lower(key.text), key.line);
    if (!is_new) {
      key.reject(
          fmt::format("duplicate key {}; it is first given on line {}", in_quotes(key.text), first->second));
    }
  }
}

class Expander {
 public:
  Expander(const std::map<std::string, NodePtr>& given, const DocumentLimits& limits)
      : given_(given), variables_(given), limits_(limits) {}

  NodePtr expand_config(const Node& root) {
    check_keys(root);
    const auto rest = empty_like(root);
    for (const Node::Entry& entry : root.entries) {
      if (is_vars(entry)) {
        define(*entry.value);
      } else {
        rest->entries.push_back(entry);
      }
    }
    NodePtr expanded = expand(*rest, 1);
    for (const auto& [name, value] : given_) {
      if (known_.contains(name)) continue;
      value->reject("the config has no variable " + in_quotes(name) +
                    suggestion(name, {known_.begin(), known_.end()}));
    }
    return expanded;
  }

 private:
  void define(const Node& vars) {
    if (vars.kind == Node::Kind::null) return;
    if (vars.kind != Node::Kind::map) vars.reject("vars takes names and values, as in {width: 1920}");
    check_keys(vars);
    for (const auto& [key, value] : vars.entries) {
      known_.insert(key->text);
      if (!given_.contains(key->text)) variables_[key->text] = expand(*value, 3);
    }
  }

  const Node& variable(const std::string& name, const Node& use) {
    const auto found = variables_.find(name);
    if (found == variables_.end()) {
      use.reject("unknown variable " + in_quotes(name) +
                 (known_.empty() ? "; define it under vars or with --set"
                                 : suggestion(name, {known_.begin(), known_.end()})));
    }
    if (found->second->kind == Node::Kind::null) {
      use.reject(fmt::format("the variable {} has no value; give one with --set", in_quotes(name)));
    }
    known_.insert(name);
    return *found->second;
  }

  void count_bytes(std::size_t bytes, const Node& node) {
    bytes_ += bytes;
    if (std::cmp_less_equal(bytes_, limits_.config_bytes)) return;
    node.reject(
        fmt::format("aliases and variables expand the config past {}; raise it with --limit config_bytes=N",
                    describe_size(limits_.config_bytes)));
  }

  std::string substitute(const Node& scalar) {
    std::string text;
    std::string_view rest = scalar.text;
    for (std::size_t start = rest.find("${"); start != std::string_view::npos; start = rest.find("${")) {
      text += rest.substr(0, start);
      if (start > 0 && rest[start - 1] == '$') {  // $${ stands for ${ itself.
        rest.remove_prefix(start + 1);
        continue;
      }
      const std::size_t end = rest.find('}', start);
      if (end == std::string_view::npos) scalar.reject("${ has no closing brace");
      const std::string name(trim(rest.substr(start + 2, end - start - 2)));
      const Node& value = variable(name, scalar);
      if (value.kind != Node::Kind::scalar) {
        scalar.reject("the variable " + in_quotes(name) + " is a list or a map, so it must stand alone");
      }
      count_bytes(value.text.size(), scalar);
      text += value.text;
      rest.remove_prefix(end + 1);
    }
    return text.append(rest);
  }

  // Keys written in the map itself win over merged ones.
  static void merge_into(Node& map, const Node& merged) {
    if (merged.kind == Node::Kind::list) {
      for (const NodePtr& item : merged.items) merge_into(map, *item);
      return;
    }
    if (merged.kind != Node::Kind::map) merged.reject("<< merges a map, or a list of maps");
    std::set<std::string> present;
    for (const Node::Entry& entry : map.entries) present.insert(to_lower(entry.key->text));
    for (const Node::Entry& entry : merged.entries) {
      if (!present.contains(to_lower(entry.key->text))) map.entries.push_back(entry);
    }
  }

  NodePtr expand(const Node& node, int depth, bool with_variables = true) {
    if (++nodes_ > limits_.nodes) {
      node.reject(
          fmt::format("with its aliases expanded the config has more than {} values; raise it with "
                      "--limit nodes=N",
                      limits_.nodes));
    }
    if (node.kind > Node::Kind::scalar && depth > limits_.nesting) reject_nesting(node, limits_);
    count_bytes(node.text.size(), node);

    const std::string& text = node.text;
    const auto copy = empty_like(node);
    copy->is_from_flag = node.is_from_flag;
    if (with_variables && text.starts_with("${") && text.find('}') == text.size() - 1) {
      const Node& value = variable(std::string(trim(text.substr(2, text.size() - 3))), node);
      if (value.kind != Node::Kind::scalar) return expand(value, depth, false);
      copy->is_from_flag = value.is_from_flag;
    }

    copy->text = with_variables ? substitute(node) : text;
    for (const NodePtr& item : node.items) copy->items.push_back(expand(*item, depth + 1, with_variables));
    check_keys(node);
    NodePtr merged;
    for (const auto& [key, value] : node.entries) {
      NodePtr expanded = expand(*value, depth + 1, with_variables);
      if (key->text == "<<") {
        merged = std::move(expanded);
      } else {
        copy->entries.push_back({key, std::move(expanded)});
      }
    }
    if (merged) merge_into(*copy, *merged);
    return copy;
  }

  std::map<std::string, NodePtr> given_;
  std::map<std::string, NodePtr> variables_;
  std::set<std::string> known_;  // Declared or used.
  DocumentLimits limits_;
  std::int64_t nodes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

NodePtr expand(const Node& root, const std::map<std::string, NodePtr>& given, const DocumentLimits& limits) {
  return Expander(given, limits).expand_config(root);
}

}  // namespace pipeline
