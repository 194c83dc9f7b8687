#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

// What the pages of `check` and `preview` share.
namespace pipeline {

using PageJson = nlohmann::ordered_json;

// File names need not be UTF-8.
std::string json_text(const PageJson& json, int indent = -1);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::string base64(std::string_view bytes);

// Data for a page's script, which reads it by `id`.
std::string json_element(const std::string& id, const PageJson& json);

// viewer.html with those elements and the page's own script.
std::string viewer_page(std::string_view title, std::string_view elements, std::string_view script);

}  // namespace pipeline
