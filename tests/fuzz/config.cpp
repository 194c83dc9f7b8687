#include <set>

#include "runner/base/text.h"
#include "runner/batch/config/expand.h"
#include "tests/fuzz/fuzz.h"

namespace pipeline {
namespace {

void require_expanded(const Node& node, int levels_left) {
  require(node.kind <= Node::Kind::scalar || levels_left > 0);
  for (const NodePtr& item : node.items) require_expanded(*item, levels_left - 1);
  std::set<std::string> keys;
  for (const auto& [key, value] : node.entries) {
    require(key->kind == Node::Kind::scalar && key->text != "<<");
    require(keys.insert(to_lower(key->text)).second);
    require_expanded(*value, levels_left - 1);
  }
}

}  // namespace

// Two lines are the name and the value of a --set, and the rest is the config.
void fuzz(std::string_view text) {
  constexpr DocumentLimits kLimits{.config_bytes = 4096, .nesting = 8, .nodes = 500};
  const std::string name(take_line(text));
  const std::string value(take_line(text));
  std::map<std::string, NodePtr> given;
  if (!name.empty()) given[name] = flag_value("--set", value);
  NodePtr expanded;
  try {
    const NodePtr root = parse_document({"fuzz.yaml", std::string(text)}, kLimits);
    if (root->kind != Node::Kind::map) return;
    expanded = expand(*root, given, kLimits);
  } catch (const UsageError&) {
    return;
  }
  require_expanded(*expanded, kLimits.nesting);
}

}  // namespace pipeline
