#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace pipeline {

// Each target defines this.
void fuzz(std::string_view text);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// Takes the first line off `text`, for a target with several inputs.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(line.size() < text.size() ? line.size() + 1 : line.size());
  return line;
}

}  // namespace pipeline

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is a program of its own.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pipeline::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
