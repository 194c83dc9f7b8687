#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace pipeline {

// What a user may write for a parameter, and the alternative of Value that carries it.
enum class ParameterKind : std::uint8_t {
  flag,         // bool
  integer,      // double
  number,       // double
  intensity,    // double; may be written 25/255 or 10%
  choice,       // string, one of `words`
  text,         // string
  input_file,   // string: a path relative to the config, assigned as one that can be opened
  output_path,  // string: where a side output goes. The stage never sees it.
  integers,     // Numbers; a lone number is a list of one
  numbers,      // likewise
  intensities,  // likewise
  matrix,       // Matrix with rows of equal length; an empty row parts the slices of a 3-D one
};

using Numbers = std::vector<double>;
using Matrix = std::vector<Numbers>;
using Value = std::variant<bool, double, std::string, Numbers, Matrix>;

// A list parameter that gives one value for all axes or channels, or one for each.
template <typename T>
T entry_for(const std::vector<T>& values, std::size_t index) {
  return values.size() == 1 ? values.front() : values.at(index);
}

// One parameter of a stage. Parsing, messages, the schema and the reference page all read this.
struct Parameter {
  std::string name;
  std::string help;
  ParameterKind kind = ParameterKind::number;
  // The member's initial value. Without one, `help` or `words` says what happens when it is left out.
  std::optional<Value> default_value;
  bool is_required = false;
  bool is_added_later = false;
  // Inclusive; they hold for each number of a list or matrix.
  double minimum = -std::numeric_limits<double>::infinity();
  double maximum = std::numeric_limits<double>::infinity();
  std::size_t max_items = std::numeric_limits<std::size_t>::max();
  // The choices; for a numeric kind, words such as `auto` that may stand in place of a number.
  std::vector<std::string> words;
  // Stores a value that already has the right kind and range. May throw ParameterError.
  std::function<void(const Value&)> assign;

  Parameter& required();
  // For a parameter that a released stage or section gains. Its default must mean the earlier behaviour, and
  // is left out of recipes, so that the journals of earlier runs still match.
  Parameter& added_later();
  Parameter& range(double low, double high);
  Parameter& at_most(std::size_t items);
  Parameter& as(ParameterKind other);
  // For an optional member: `word` is the default and leaves the member empty.
  Parameter& or_word(const std::string& word);
};

// Binds names to the members of a stage, so that a default is written once and nothing is looked up later.
class Parameters {
 public:
  // T is bool, int, double, std::string, std::vector<int>, Numbers, Matrix, or an optional int or double.
  template <typename T>
  Parameter& add(std::string name, T& member, std::string help);

  // `words` lists the enumerators in their order.
  template <typename Enum>
  Parameter& choice(std::string name, Enum& member, std::vector<std::string> words, std::string help) {
    return add_choice(std::move(name), static_cast<std::size_t>(member), std::move(words), std::move(help),
                      [&member](std::size_t index) { member = static_cast<Enum>(index); });
  }

  // A second result, which the stage makes through Lowering::offer().
  Parameter& add_side_output(std::string name, std::string help);
  std::vector<std::string> side_outputs() const;

  const std::deque<Parameter>& all() const { return parameters_; }
  const Parameter* find(const std::string& name) const;

 private:
  Parameter& add_choice(std::string name, std::size_t initial, std::vector<std::string> words,
                        std::string help, std::function<void(std::size_t)> select);

  std::deque<Parameter> parameters_;
};

// Values that are each in range but make no sense together, or a referenced file that cannot be used.
class ParameterError : public std::runtime_error {
 public:
  ParameterError(std::string parameter, const std::string& message)
      : std::runtime_error(message), parameter_(std::move(parameter)) {}

  // Where the message should point; the stage itself when the user did not write this parameter.
  const std::string& parameter() const { return parameter_; }

 private:
  std::string parameter_;
};

}  // namespace pipeline
