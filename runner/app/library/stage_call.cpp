#include "runner/app/library/stage_call.h"

#include <fmt/format.h>

namespace pipeline {
namespace {

// Messages about these nodes start with the stage's name, as those about a flag start with the flag.
class NodeMaker {
 public:
  explicit NodeMaker(std::string stage) : stage_(std::move(stage)) {}

  NodePtr operator()(const std::string& text) const {
    return text.starts_with("[[[") && text.ends_with("]]]") ? parse_document({stage_, text}, {})
                                                            : flag_value(stage_, text);
  }
  NodePtr operator()(bool flag) const { return flag_value(stage_, flag ? "true" : "false"); }
  NodePtr operator()(double number) const { return flag_value(stage_, fmt::format("{}", number)); }

  template <typename Item>
  NodePtr operator()(const std::vector<Item>& items) const {
    const auto list = collection(Node::Kind::list);
    for (const Item& item : items) list->items.push_back((*this)(item));
    return list;
  }

  std::shared_ptr<Node> collection(Node::Kind kind) const {
    return std::make_shared<Node>(Node{.kind = kind, .source = flag_value(stage_, "")->source});
  }

 private:
  std::string stage_;
};

NodePtr values_of(const NodeMaker& make, const std::vector<Argument>& arguments) {
  if (arguments.size() == 1 && arguments.front().name.empty())
    return std::visit(make, arguments.front().value);
  const auto values = make.collection(Node::Kind::map);
  for (const Argument& argument : arguments) {
    if (argument.name.empty()) values->reject("a value without a name must be the only one");
    values->entries.push_back({make(argument.name), std::visit(make, argument.value)});
  }
  return values;
}

}  // namespace

NodePtr stage_entry(const std::string& name, const std::vector<Argument>& arguments) {
  const NodeMaker make(name);
  const auto entry = make.collection(Node::Kind::map);
  entry->entries.push_back({make(name), values_of(make, arguments)});
  return entry;
}

}  // namespace pipeline
