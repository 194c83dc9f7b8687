#include "runner/batch/config/stage_flags.h"

#include <fmt/format.h>

#include <set>

#include "runner/base/text.h"

namespace pipeline {
namespace {

// Aliases share their nodes, and these two visit each node once however often it is named.
using Copies = std::map<const Node*, NodePtr>;

// So that its paths start from the working folder.
NodePtr as_from_flag(const Node& node, Copies& copies) {
  if (const auto found = copies.find(&node); found != copies.end()) return found->second;
  const auto copy = std::make_shared<Node>(node);
  copy->is_from_flag = true;
  for (NodePtr& item : copy->items) item = as_from_flag(*item, copies);
  for (Node::Entry& entry : copy->entries)
    entry = {as_from_flag(*entry.key, copies), as_from_flag(*entry.value, copies)};
  return copies[&node] = copy;
}

bool mentions(const Node& node, const std::string& text, std::set<const Node*>& seen) {
  if (!seen.insert(&node).second) return false;
  std::string packed = node.text;
  std::erase(packed, ' ');
  bool is_found = packed.find(text) != std::string::npos;
  for (const NodePtr& item : node.items) is_found |= mentions(*item, text, seen);
  for (const Node::Entry& entry : node.entries) is_found |= mentions(*entry.value, text, seen);
  return is_found;
}

}  // namespace

NodePtr stages_from_flags(const std::vector<std::string>& texts, const DocumentLimits& limits) {
  const auto list =
      std::make_shared<Node>(Node{.kind = Node::Kind::list, .source = flag_value("-s", "")->source});
  for (const std::string& text : texts) {
    Copies copies;
    const NodePtr node = as_from_flag(*parse_document({"-s", text}, limits), copies);
    for (const NodePtr& item : node->kind == Node::Kind::list ? node->items : std::vector{node})
      list->items.push_back(item);
  }
  return list;
}

bool uses_variable(const Node& root, const std::string& name) {
  std::set<const Node*> seen;
  return mentions(root, "${" + name + "}", seen);
}

void SweptParameter::apply(const std::string& stage, const Parameters& parameters, Arguments& arguments) {
  for (const Parameter& parameter : parameters.all()) {
    const std::string full_name = stage + "." + parameter.name;
    if (name_ != parameter.name && name_ != full_name) {
      others_.push_back(name_.find('.') == std::string::npos ? parameter.name : full_name);
      continue;
    }
    if (!found_in_.empty() && found_in_ != stage) {
      value_->reject(
          fmt::format("{0} and {1} both have {2}; write {0}.{2} or {1}.{2}", found_in_, stage, name_));
    }
    found_in_ = stage;
    arguments[parameter.name] = value_;
  }
}

void SweptParameter::check_found() const {
  if (found_in_.empty())
    value_->reject("no variable and no stage's parameter is named " + in_quotes(name_) +
                   suggestion(name_, others_));
}

}  // namespace pipeline
