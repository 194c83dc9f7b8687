#include "mex/arguments.h"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <memory>

#include "mex/matlab_array.h"

namespace pipeline::mex {
namespace {

std::optional<std::string> text_in(const mxArray* value) {
  std::unique_ptr<mxArray, decltype(&mxDestroyArray)> converted(nullptr, mxDestroyArray);
  if (mxIsClass(value, "string")) {  // MATLAB's "text", which only MATLAB itself can read.
    mxArray* characters = nullptr;
    auto* argument = const_cast<mxArray*>(value);
    if (mexCallMATLAB(1, &characters, 1, &argument, "char") != 0) return std::nullopt;
    converted.reset(characters);
    value = characters;
  }
  if (!mxIsChar(value) || mxGetM(value) > 1 || mxGetNumberOfDimensions(value) > 2) return std::nullopt;
  const std::unique_ptr<char, decltype(&mxFree)> text(mxArrayToString(value), mxFree);
  return text ? std::optional<std::string>(text.get()) : std::nullopt;
}

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

Argument::Content content_of(const mxArray* value, const std::string& name, bool is_kernel) {
  if (const auto text = text_in(value)) return *text;
  if (!holds_plain_numbers(value) || mxIsEmpty(value) || mxGetNumberOfDimensions(value) > 2)
    reject("the value of '" + name + "' must be text, true or false, or a real number, vector or matrix");
  Argument::List numbers = numbers_in(value);
  if (!is_kernel && numbers.size() == 1) {
    if (mxIsLogical(value)) return numbers.front() != 0;
    return numbers.front();
  }
  Argument::Rows rows(mxGetM(value));
  if (!is_kernel && (rows.size() == 1 || rows.size() == numbers.size())) return numbers;
  for (std::size_t i = 0; i < numbers.size(); ++i) rows[i % rows.size()].push_back(numbers[i]);
  return rows;
}

// As --set takes a value.
struct AsText {
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(double number) const {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
  }
  template <typename Item>
  std::string operator()(const std::vector<Item>& items) const {
    std::string text;
    for (const Item& item : items) text += (text.empty() ? "[" : ", ") + (*this)(item);
    return text + "]";
  }
};

double whole_number(const Argument& argument, double most) {
  const auto* number = std::get_if<double>(&argument.value);
  if (number != nullptr && *number >= 1 && *number <= most && *number == std::floor(*number)) return *number;
  reject("'" + argument.name + "' takes a whole number from 1 to " + AsText()(most));
}

mxClassID class_named(const std::string& name) {
  static const std::map<std::string, mxClassID> classes{
      {"double", mxDOUBLE_CLASS}, {"single", mxSINGLE_CLASS}, {"uint8", mxUINT8_CLASS},
      {"int8", mxINT8_CLASS},     {"uint16", mxUINT16_CLASS}, {"int16", mxINT16_CLASS},
      {"uint32", mxUINT32_CLASS}, {"int32", mxINT32_CLASS},   {"uint64", mxUINT64_CLASS},
      {"int64", mxINT64_CLASS}};
  const auto found = classes.find(lower_case(name));
  if (found == classes.end())
    reject("'type' takes a numeric class, such as 'single' or 'uint16', not '" + name + "'");
  return found->second;
}

void add(Request& request, Argument argument) {
  const std::string name = lower_case(argument.name);
  const std::string text = std::visit(AsText(), argument.value);
  if (name == "device") {
    request.options.device = text;
  } else if (name == "threads") {
    request.options.threads = static_cast<int>(whole_number(argument, 1024));
  } else if (name == "memory") {
    request.options.memory = static_cast<std::size_t>(whole_number(argument, 1e18));
  } else if (name == "type") {
    request.result_class = class_named(text);
  } else if (name == "volume") {
    request.is_volume = text == "true" || text == "1";
    if (!request.is_volume && text != "false" && text != "0") reject("'volume' takes true or false");
  } else if (request.is_config) {
    request.options.variables[argument.name] = text;
  } else {
    request.arguments.push_back(std::move(argument));
  }
}

}  // namespace

Request parse_request(std::span<const mxArray* const> arguments) {
  Request request{text_in(arguments.front()).value_or("")};
  if (request.config_or_stage.empty())
    reject("the second argument must be a config's path or a stage's name");
  request.is_config = request.config_or_stage.find_first_of("./") != std::string::npos;
  const std::string& stage = request.config_or_stage;

  auto rest = arguments.subspan(1);
  if (rest.size() % 2 == 1) {
    if (request.is_config || (rest.size() > 1 && !text_in(rest[1])))
      reject("each name needs a value after it");
    request.arguments.emplace_back("", content_of(rest.front(), stage, lower_case(stage) == "convolve"));
    rest = rest.subspan(1);
  }
  for (; !rest.empty(); rest = rest.subspan(2)) {
    const std::string name = text_in(rest[0]).value_or("");
    if (name.empty())
      reject("argument " + std::to_string(arguments.size() - rest.size() + 2) + " must be a name");
    add(request, {name, content_of(rest[1], name, lower_case(name) == "kernel")});
  }
  return request;
}

}  // namespace pipeline::mex
