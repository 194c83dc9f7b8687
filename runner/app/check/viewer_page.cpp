#include "runner/app/check/viewer_page.h"

#include <fmt/format.h>

#include <algorithm>

namespace pipeline {

extern const char* const kViewerPage;

std::string json_text(const PageJson& json, int indent) {
  return json.dump(indent, ' ', false, PageJson::error_handler_t::replace);
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (; !bytes.empty(); bytes.remove_prefix(std::min<std::size_t>(3, bytes.size()))) {
    std::uint32_t group = 0;
    for (std::size_t i = 0; i < 3; ++i)
      group = group << 8 | (i < bytes.size() ? static_cast<std::uint8_t>(bytes[i]) : 0);
    for (std::size_t i = 0; i < 4; ++i) text += i <= bytes.size() ? kDigits[group >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string json_element(const std::string& id, const PageJson& json) {
  // With no "<" left, no name can end the element.
  return fmt::format("<script type=\"application/json\" id=\"{}\">{}</script>\n", id,
                     replace_all(json_text(json), "<", "\\u003c"));
}

std::string viewer_page(std::string_view title, std::string_view elements, std::string_view script) {
  const std::string page =
      replace_all(replace_all(kViewerPage, "<!--title-->", title), "<!--script-->", script);
  return replace_all(page, "<!--data-->", elements);
}

}  // namespace pipeline
