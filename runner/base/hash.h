#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace pipeline {

// XXH3: the same in every run and release, so these may be stored.
std::uint64_t hash_text(std::string_view text);
std::uint64_t hash_numbers(std::initializer_list<std::uint64_t> numbers);
// Throws std::system_error.
std::uint64_t hash_file(const std::string& path);

}  // namespace pipeline
