#include "runner/formats/tags/xml_text.h"

#include <algorithm>
#include <cmath>

#include "runner/base/text.h"

namespace pipeline {
namespace {

constexpr std::string_view kXmlSpaces = " \t\r\n";

struct Property {
  std::string_view name;
  std::string_view whole;
  std::string_view value;  // Empty for an element that closes itself.
};

// `at` is where a name may start.
std::optional<Property> property_at(std::string_view xml, std::size_t at) {
  const bool is_element = xml[at - 1] == '<';
  if (!is_element && kXmlSpaces.find(xml[at - 1]) == std::string_view::npos) return std::nullopt;
  const std::size_t name_end = xml.find_first_of(" \t\r\n=/<>", at);
  if (name_end == std::string_view::npos) return std::nullopt;
  const std::string_view name = xml.substr(at, name_end - at);
  const auto part = [&](std::size_t start, std::size_t end) { return xml.substr(start, end - start); };
  if (is_element) {
    const std::size_t opened = xml.find('>', name_end);
    if (opened == std::string_view::npos) return std::nullopt;
    if (xml[opened - 1] == '/') return Property{name, part(at - 1, opened + 1), {}};
    const std::string closing = "</" + std::string(name) + ">";
    const std::size_t closed = xml.find(closing, opened);
    if (closed == std::string_view::npos) return std::nullopt;
    return Property{name, part(at - 1, closed + closing.size()), part(opened + 1, closed)};
  }
  const std::size_t equals = xml.find_first_not_of(kXmlSpaces, name_end);
  if (equals == std::string_view::npos || xml[equals] != '=') return std::nullopt;
  const std::size_t quote = xml.find_first_not_of(kXmlSpaces, equals + 1);
  if (quote == std::string_view::npos || (xml[quote] != '"' && xml[quote] != '\'')) return std::nullopt;
  const std::size_t closed = xml.find(xml[quote], quote + 1);
  if (closed == std::string_view::npos) return std::nullopt;
  return Property{name, part(at - 1, closed + 1), part(quote + 1, closed)};
}

// In order, and without overlaps.
std::vector<Property> find_properties(std::string_view xml, std::string_view prefix) {
  std::vector<Property> found;
  for (std::size_t at = xml.find(prefix, 1); at != std::string_view::npos; at = xml.find(prefix, at + 1)) {
    if (const auto property = property_at(xml, at)) {
      found.push_back(*property);
      at += property->whole.size() - 1;
    }
  }
  return found;
}

void replace_parts(std::string& xml, const std::vector<std::string_view>& parts, std::string_view text) {
  if (parts.empty()) return;
  std::string result;
  std::size_t from = 0;
  for (const std::string_view part : parts) {
    const std::size_t start = std::to_address(part.begin()) - xml.data();
    result.append(xml, from, start - from).append(text);
    from = start + part.size();
  }
  result.append(xml, from);
  xml = std::move(result);
}

std::vector<std::string_view> find_values(std::string_view xml, std::string_view name) {
  std::vector<std::string_view> values;
  for (const Property& property : find_properties(xml, name)) {
    if (property.name == name && !property.value.empty()) values.push_back(property.value);
  }
  return values;
}

}  // namespace

std::vector<std::string> xml_values(std::string_view xml, std::string_view name) {
  const auto values = find_values(xml, name);
  return {values.begin(), values.end()};
}

std::optional<double> xml_number(std::string_view xml, std::string_view name) {
  const auto values = find_values(xml, name);
  if (values.empty()) return std::nullopt;
  const std::string_view text = trim(values.front());
  const std::size_t slash = text.find('/');
  const double below =
      slash == std::string_view::npos ? 1 : parse_number<double>(text.substr(slash + 1)).value_or(0);
  const double number = below > 0 ? parse_number<double>(text.substr(0, slash)).value_or(0) / below : 0;
  return number > 0 && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

void set_xml_value(std::string& xml, std::string_view name, std::string_view value) {
  replace_parts(xml, find_values(xml, name), value);
}

bool remove_xml_properties(std::string& xml, std::string_view prefix) {
  std::vector<std::string_view> parts;
  for (const Property& property : find_properties(xml, prefix)) parts.push_back(property.whole);
  replace_parts(xml, parts, "");
  return !parts.empty();
}

}  // namespace pipeline
