#pragma once

#include "cuda/codecs/jpeg/encoder_tables.h"
#include "runner/formats/jpeg/jpeg.h"

namespace pipeline::device_jpeg {

// All that comes before a file's scan, and the tables that it states.
class Preamble {
 public:
  // That of a one-pixel file from the host's encoder, so the two agree. It lasts until this thread asks for
  // another.
  static const Preamble& standard(int channels, const JpegSettings& settings, HostPool& pool);

  // With the Huffman codes that are shortest for these counts of symbols.
  Preamble fitted_to(std::span<const SymbolWords> counts) const;

  // With room for as many stuffed zeros as nearly any scan has.
  std::uint64_t likely_scan_bytes(std::span<const SymbolWords> counts) const;

  const EncoderTables& tables() const { return tables_; }
  Picture file_around(ByteView scan, const ImageFormat& format, HostPool& pool) const;

 private:
  explicit Preamble(Bytes file);

  Bytes bytes_;
  std::size_t height_offset_ = 0;
  EncoderTables tables_{};
};

}  // namespace pipeline::device_jpeg
