#include "stages/core/parameters.h"

#include <algorithm>

namespace pipeline {
namespace {

template <typename T>
constexpr bool kIsOptional =
    std::is_same_v<T, std::optional<int>> || std::is_same_v<T, std::optional<double>>;

template <typename T>
constexpr ParameterKind kind_of() {
  if constexpr (kIsOptional<T>) return kind_of<typename T::value_type>();
  if constexpr (std::is_same_v<T, bool>) return ParameterKind::flag;
  if constexpr (std::is_same_v<T, int>) return ParameterKind::integer;
  if constexpr (std::is_same_v<T, std::string>) return ParameterKind::text;
  if constexpr (std::is_same_v<T, std::vector<int>>) return ParameterKind::integers;
  if constexpr (std::is_same_v<T, Numbers>) return ParameterKind::numbers;
  if constexpr (std::is_same_v<T, Matrix>) return ParameterKind::matrix;
  return ParameterKind::number;
}

template <typename T>
std::optional<Value> to_value(const T& member) {
  if constexpr (kIsOptional<T>) {
    return member ? to_value(*member) : std::nullopt;
  } else if constexpr (std::is_same_v<T, bool>) {
    return Value(member);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return Value(static_cast<double>(member));
  } else {
    if (member.empty()) return std::nullopt;
    if constexpr (std::is_same_v<T, std::vector<int>>) {
      return Value(Numbers(member.begin(), member.end()));
    } else {
      return Value(member);
    }
  }
}

template <typename T>
T from_value(const Value& value) {
  if constexpr (kIsOptional<T>) {
    if (std::holds_alternative<std::string>(value)) return std::nullopt;
    return from_value<typename T::value_type>(value);
  } else if constexpr (std::is_same_v<T, int>) {
    return static_cast<int>(std::get<double>(value));
  } else if constexpr (std::is_same_v<T, std::vector<int>>) {
    const auto& numbers = std::get<Numbers>(value);
    return T(numbers.begin(), numbers.end());
  } else {
    return std::get<T>(value);
  }
}

}  // namespace

Parameter& Parameter::required() {
  is_required = true;
  default_value.reset();
  return *this;
}

Parameter& Parameter::added_later() {
  is_added_later = true;
  return *this;
}

Parameter& Parameter::range(double low, double high) {
  minimum = low;
  maximum = high;
  return *this;
}

Parameter& Parameter::at_most(std::size_t items) {
  max_items = items;
  return *this;
}

Parameter& Parameter::as(ParameterKind other) {
  kind = other;
  return *this;
}

Parameter& Parameter::or_word(const std::string& word) {
  words = {word};
  default_value = word;
  return *this;
}

template <typename T>
Parameter& Parameters::add(std::string name, T& member, std::string help) {
  Parameter& parameter = parameters_.emplace_back();
  parameter.name = std::move(name);
  parameter.help = std::move(help);
  parameter.kind = kind_of<T>();
  parameter.default_value = to_value(member);
  parameter.assign = [&member](const Value& value) { member = from_value<T>(value); };
  if (parameter.kind == ParameterKind::integer || parameter.kind == ParameterKind::integers) {
    parameter.range(std::numeric_limits<int>::min(), std::numeric_limits<int>::max());
  }
  return parameter;
}

template Parameter& Parameters::add(std::string, bool&, std::string);
template Parameter& Parameters::add(std::string, int&, std::string);
template Parameter& Parameters::add(std::string, double&, std::string);
template Parameter& Parameters::add(std::string, std::string&, std::string);
template Parameter& Parameters::add(std::string, std::optional<int>&, std::string);
template Parameter& Parameters::add(std::string, std::optional<double>&, std::string);
template Parameter& Parameters::add(std::string, std::vector<int>&, std::string);
template Parameter& Parameters::add(std::string, Numbers&, std::string);
template Parameter& Parameters::add(std::string, Matrix&, std::string);

Parameter& Parameters::add_choice(std::string name, std::size_t initial, std::vector<std::string> words,
                                  std::string help, std::function<void(std::size_t)> select) {
  Parameter& parameter = parameters_.emplace_back();
  parameter.name = std::move(name);
  parameter.help = std::move(help);
  parameter.kind = ParameterKind::choice;
  parameter.default_value = words.at(initial);
  parameter.words = words;
  parameter.assign = [words = std::move(words), select = std::move(select)](const Value& value) {
    select(std::ranges::find(words, std::get<std::string>(value)) - words.begin());
  };
  return parameter;
}

Parameter& Parameters::add_side_output(std::string name, std::string help) {
  return parameters_.emplace_back(Parameter{.name = std::move(name),
                                            .help = std::move(help),
                                            .kind = ParameterKind::output_path,
                                            .assign = [](const Value&) {}});
}

std::vector<std::string> Parameters::side_outputs() const {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters_) {
    if (parameter.kind == ParameterKind::output_path) names.push_back(parameter.name);
  }
  return names;
}

const Parameter* Parameters::find(const std::string& name) const {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  return found == parameters_.end() ? nullptr : &*found;
}

}  // namespace pipeline
