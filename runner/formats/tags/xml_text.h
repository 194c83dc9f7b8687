#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Edits XML in its text, so that every other byte stays. A property is an attribute, name="value", or an
// element, <name>value</name>.
namespace pipeline {

std::vector<std::string> xml_values(std::string_view xml, std::string_view name);
// The first, if it is a positive number or fraction.
std::optional<double> xml_number(std::string_view xml, std::string_view name);

// Changes every property of this name, and adds none.
void set_xml_value(std::string& xml, std::string_view name, std::string_view value);

// Removes the properties whose names start with `prefix`. Returns whether there were any.
bool remove_xml_properties(std::string& xml, std::string_view prefix);

}  // namespace pipeline
