#include "runner/batch/config/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runner/base/ratio.h"
#include "runner/base/text.h"
#include "runner/batch/config/stage_words.h"
#include "stages/core/stage.h"

namespace pipeline {
namespace {

std::string spelled(std::string_view word) {
  std::string name = to_lower(trim(word));
  std::ranges::replace(name, '-', '_');
  return name;
}

std::string describe_node(const Node& node) {
  if (node.kind == Node::Kind::scalar) return in_quotes(node.text);
  return node.kind == Node::Kind::list ? "a list" : "a map";
}

[[noreturn]] void reject_kind(const Node& node, const Parameter& parameter, const std::string& wanted) {
  if (node.kind == Node::Kind::null) {
    const bool is_comment = node.origin().line_text.find(": #") != std::string::npos;
    node.reject(fmt::format("{} has no value; it takes {}{}", parameter.name, wanted,
                            is_comment ? " (# starts a comment unless the value is in quotes)" : ""));
  }
  node.reject(fmt::format("{} takes {}, not {}", parameter.name, wanted, describe_node(node)));
}

double read_number(const Node& node, const Parameter& parameter) {
  const bool whole = parameter.kind == ParameterKind::integer || parameter.kind == ParameterKind::integers;
  const bool intensity =
      parameter.kind == ParameterKind::intensity || parameter.kind == ParameterKind::intensities;
  const auto number = parse_ratio(node.text);
  if (!number) {
    std::string dotted = node.text;
    std::ranges::replace(dotted, ',', '.');
    if (!whole && parse_ratio(dotted)) {
      node.reject(fmt::format("{} has a decimal comma; write {}", in_quotes(node.text), printable(dotted)));
    }
  }
  if (!number || !std::isfinite(*number) || (whole && *number != std::floor(*number))) {
    std::string wanted = whole ? "a whole number" : "a number";
    if (intensity) wanted += " such as 0.1, 25/255 or 10%";
    if (parameter.kind >= ParameterKind::integers && parameter.kind != ParameterKind::matrix) {
      wanted += " or a list of them in brackets";
    }
    for (const std::string& word : parameter.words) wanted += " or " + word;
    reject_kind(node, parameter, wanted);
  }
  if (*number < parameter.minimum || *number > parameter.maximum) {
    const std::string range = describe_range(parameter);
    const bool on_8_bit_scale = intensity && *number > 1 && *number <= 255;
    node.reject(fmt::format("{} is out of range: {} must be {}{}", printable(node.text), parameter.name,
                            range.empty() ? "within 32 bits" : range,
                            on_8_bit_scale ? fmt::format("; for 8-bit levels write {}/255", *number) : ""));
  }
  return *number + 0.0;  // No negative zero.
}

void check_count(const Node& list, const Parameter& parameter) {
  if (list.items.empty()) list.reject(parameter.name + " cannot be an empty list");
  if (list.items.size() > parameter.max_items) {
    list.reject(fmt::format("{} takes at most {}, not {}", parameter.name,
                            counted(parameter.max_items, "value"), list.items.size()));
  }
}

Numbers read_numbers(const Node& node, const Parameter& parameter) {
  if (node.kind != Node::Kind::list) return {read_number(node, parameter)};
  check_count(node, parameter);
  Numbers numbers;
  for (const NodePtr& item : node.items) numbers.push_back(read_number(*item, parameter));
  return numbers;
}

std::string read_words(const Node& list, const Parameter& parameter) {
  check_count(list, parameter);
  std::vector<std::string> words;
  for (const NodePtr& item : list.items) {
    if (item->kind != Node::Kind::scalar) reject_kind(*item, parameter, "a list of words");
    words.push_back(item->text);
  }
  return join(words, ", ");
}

void append_rows(const Node& node, const Parameter& parameter, Matrix& matrix) {
  const std::string wanted = "a list of rows, as in [[1, 2], [3, 4]]";
  if (node.kind != Node::Kind::list) reject_kind(node, parameter, wanted);
  check_count(node, parameter);
  for (const NodePtr& row : node.items) {
    if (row->kind != Node::Kind::list) reject_kind(*row, parameter, wanted);
    matrix.push_back(read_numbers(*row, parameter));
    if (matrix.back().size() != matrix.front().size()) {
      row->reject(fmt::format("this row of {} has {}, and the first has {}", parameter.name,
                              counted(matrix.back().size(), "number"), matrix.front().size()));
    }
  }
}

Matrix read_matrix(const Node& node, const Parameter& parameter) {
  Matrix matrix;
  const Node* first = &node;
  for (int level = 0; level < 2 && !first->items.empty(); ++level) first = first->items.front().get();
  if (first->items.empty()) {
    append_rows(node, parameter, matrix);
    return matrix;
  }
  for (const NodePtr& slice : node.items) {
    if (!matrix.empty()) matrix.emplace_back();
    append_rows(*slice, parameter, matrix);
    if (slice->items.size() != node.items.front()->items.size()) {
      slice->reject(fmt::format("this slice of {} has {}, and the first has {}", parameter.name,
                                counted(slice->items.size(), "row"), node.items.front()->items.size()));
    }
  }
  return matrix;
}

bool read_flag(const Node& node, const Parameter& parameter) {
  const std::string word = spelled(node.text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  reject_kind(node, parameter, "true or false");
}

std::string describe_numbers(const Numbers& numbers) {
  std::vector<std::string> parts;
  for (const double number : numbers) parts.push_back(describe_value(number));
  return fmt::format("[{}]", join(parts, ", "));
}

}  // namespace

std::string match_name(const Node& word, const std::vector<std::string>& names, const std::string& what,
                       const std::string& owner) {
  const auto found = std::ranges::find(names, spelled(word.text), spelled);
  if (found != names.end()) return *found;

  const std::string unknown =
      fmt::format("unknown {} {}{}", what, in_quotes(word.text), owner.empty() ? "" : " in " + owner);
  const std::size_t end = word.text.find_first_of(":= ");
  const std::string start = spelled(word.text.substr(0, end));
  if (std::ranges::find(names, start) != names.end()) {
    word.reject(fmt::format("{}; put a colon and a space after '{}'", unknown, start));
  }
  if (names.empty()) word.reject(unknown + ", which takes none");
  const std::string advice =
      what == "stage"
          ? advice_for_stage_word(spelled(word.text.substr(0, word.text.find_first_of(":="))), names)
          : "";
  word.reject(unknown + (advice.empty() ? suggestion(word.text, names) : advice));
}

Arguments match_arguments(const NodePtr& node, const Parameters& parameters, const std::string& owner) {
  if (!node) return {};
  if (node->kind == Node::Kind::null) {
    if (node->origin().line_text.find("#.") == std::string::npos) return {};
    node->reject("# starts a comment, so a name such as ####.png needs quotes");
  }
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters.all()) names.push_back(parameter.name);
  if (node->kind != Node::Kind::map) {
    if (names.empty() || Scope::owns(parameters.all().front())) node->reject(owner + " takes no value");
    return {{names.front(), node}};
  }
  Arguments arguments;
  for (const auto& [key, value] : node->entries) {
    if (!arguments.emplace(match_name(*key, names, "key", owner), value).second) {
      key->reject("duplicate key " + in_quotes(key->text));
    }
  }
  return arguments;
}

Value read_value(const Node& node, const Parameter& parameter) {
  const auto word = std::ranges::find(parameter.words, spelled(node.text), spelled);
  if (word != parameter.words.end()) return *word;
  switch (parameter.kind) {
    case ParameterKind::flag:
      return read_flag(node, parameter);
    case ParameterKind::integer:
    case ParameterKind::number:
    case ParameterKind::intensity:
      return read_number(node, parameter);
    case ParameterKind::choice:
      if (node.kind != Node::Kind::scalar)
        reject_kind(node, parameter, "one of " + join(parameter.words, ", "));
      return match_name(node, parameter.words, parameter.name);
    case ParameterKind::text:
      if (node.kind == Node::Kind::list && takes_list(parameter)) return read_words(node, parameter);
      [[fallthrough]];
    case ParameterKind::input_file:
    case ParameterKind::output_path:
      if (node.kind != Node::Kind::scalar) reject_kind(node, parameter, "text");
      if (node.text.empty()) node.reject(parameter.name + " is empty");
      if (node.text.find('\0') != std::string::npos) node.reject(parameter.name + " holds a zero byte");
      return node.text;
    case ParameterKind::matrix:
      return read_matrix(node, parameter);
    default:
      return read_numbers(node, parameter);
  }
}

std::string describe_value(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* number = std::get_if<double>(&value)) {
    // 25/255 reads better than 0.09803921568627451.
    const std::string decimal = fmt::format("{}", *number);
    const double levels = std::round(*number * 255);
    return decimal.size() > 12 && levels / 255 == *number ? fmt::format("{}/255", levels) : decimal;
  }
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* numbers = std::get_if<Numbers>(&value)) {
    return numbers->size() == 1 ? describe_value(numbers->front()) : describe_numbers(*numbers);
  }
  std::vector<std::string> rows;
  for (const Numbers& row : std::get<Matrix>(value)) rows.push_back(describe_numbers(row));
  return fmt::format("[{}]", join(rows, ", "));
}

bool takes_list(const Parameter& parameter) { return parameter.max_items != Parameter().max_items; }

bool has_minimum(const Parameter& parameter) {
  return std::isfinite(parameter.minimum) && parameter.minimum != std::numeric_limits<int>::min();
}

bool has_maximum(const Parameter& parameter) {
  return std::isfinite(parameter.maximum) && parameter.maximum != std::numeric_limits<int>::max();
}

std::string describe_range(const Parameter& parameter) {
  if (has_minimum(parameter) && has_maximum(parameter)) {
    return fmt::format("from {} to {}", parameter.minimum, parameter.maximum);
  }
  if (has_minimum(parameter)) return fmt::format("at least {}", parameter.minimum);
  return has_maximum(parameter) ? fmt::format("at most {}", parameter.maximum) : "";
}

}  // namespace pipeline
