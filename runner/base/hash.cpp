#include "runner/base/hash.h"

#include <xxhash.h>

#include <memory>
#include <new>

#include "runner/base/regular_file.h"

namespace pipeline {

std::uint64_t hash_text(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

std::uint64_t hash_numbers(std::initializer_list<std::uint64_t> numbers) {
  return XXH3_64bits(numbers.begin(), numbers.size() * sizeof(std::uint64_t));
}

std::uint64_t hash_file(const std::string& path) {
  const auto file = open_regular_file(path);
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_64bits_reset(state.get());
  constexpr std::size_t kPiece = std::size_t{256} << 10;
  for (std::string piece = file->read(kPiece); !piece.empty(); piece = file->read(kPiece)) {
    XXH3_64bits_update(state.get(), piece.data(), piece.size());
  }
  return XXH3_64bits_digest(state.get());
}

}  // namespace pipeline
