#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace pipeline {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

enum class ByteOrder : std::uint8_t { little, big };

inline std::uint64_t load_number(const std::uint8_t* at, int bytes, ByteOrder order) {
  std::uint64_t value = 0;
  for (int i = 0; i < bytes; ++i) value = value << 8 | at[order == ByteOrder::big ? i : bytes - 1 - i];
  return value;
}

inline void store_number(std::uint8_t* at, int bytes, ByteOrder order, std::uint64_t value) {
  for (int i = 0; i < bytes; ++i, value >>= 8) at[order == ByteOrder::big ? bytes - 1 - i : i] = value & 0xff;
}

inline void append_number(Bytes& to, int bytes, ByteOrder order, std::uint64_t value) {
  to.resize(to.size() + bytes);
  store_number(to.data() + to.size() - bytes, bytes, order, value);
}

inline void append(Bytes& to, ByteView bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

inline ByteView bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline std::string_view text_of(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace pipeline
