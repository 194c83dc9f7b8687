#pragma once

#include <cstddef>
#include <cstdint>

#include "runner/formats/decoder.h"

// Uncompressed pixels, between a file and a picture. Rows that need no change go straight there; the others
// pass through a buffer small enough to stay in the cache.
namespace pipeline {

// `twelve_bits` are the top of 16, and are only read.
enum class RowCoding : std::uint8_t { samples, blue_first, ten_bits, twelve_bits };

struct RowLayout {
  std::uint64_t offset = 0;  // Of the first row in the file.
  std::size_t stride = 0;    // With the padding.
  ByteOrder order = ByteOrder::little;
  RowCoding coding = RowCoding::samples;
  bool bottom_up = false;

  std::uint64_t end(int rows) const { return offset + static_cast<std::uint64_t>(stride) * rows; }
};

// Throws IoError when `rows` rows do not fit in the file.
void check_rows_fit(const InputFile& file, const RowLayout& layout, int rows);

void read_rows(const InputFile& file, const RowLayout& layout, const ImageFormat& format,
               std::uint8_t* pixels);
void write_rows(OutputFile& file, const RowLayout& layout, const Picture& picture);

// For a file that is a header and then its rows.
class RawDecoder final : public Decoder {
 public:
  RawDecoder(const InputFile& file, const RowLayout& layout, const ImageFormat& stored);

  Picture read(HostPool& pool) override;
  std::optional<Picture> read_encoded(HostPool& pool, Encoding encoding) override;

 private:
  const InputFile& file_;
  RowLayout layout_;
};

inline std::size_t padded_to_words(std::size_t bytes) { return (bytes + 3) / 4 * 4; }

}  // namespace pipeline
