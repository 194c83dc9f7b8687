#pragma once

#include <array>

#include "runner/formats/jpeg/jpeg_headers.h"

// The plain kind of JPEG that a device decodes: 8 bits, Huffman codes, one scan, and grey or YCbCr sampled
// 4:4:4, 4:2:2 or 4:2:0.
namespace pipeline {

inline constexpr int kMaxJpegSide = 65500;  // libjpeg's limit.

struct JpegHuffmanTable {
  ByteView counts;   // Of the codes of each length from 1 to 16. Empty for a table that the file lacks.
  ByteView symbols;  // In the order of their codes.

  // Calls visit(symbol, code, length), with the codes in rising order.
  template <typename Visit>
  void for_each_code(const Visit& visit) const {
    std::uint32_t code = 0;
    auto symbol = symbols.begin();
    for (int length = 1; length <= std::ssize(counts); ++length, code *= 2) {
      for (int i = 0; i < counts[length - 1]; ++i) visit(*symbol++, code++, length);
    }
  }
};

// The views point into the file.
struct BaselineJpeg {
  struct Component {
    ByteView quantization;  // 64 steps in zigzag order.
    int dc_table = 0;
    int ac_table = 0;
  };

  Shape shape;
  Subsampling subsampling;
  std::size_t restart_interval = 0;  // In coded units; 0 for none.
  std::array<Component, 3> components;
  std::array<JpegHuffmanTable, 2> dc_tables;
  std::array<JpegHuffmanTable, 2> ac_tables;
};

// Gives nothing for another kind, or for headers that libjpeg might refuse. It does not look at the scan.
std::optional<BaselineJpeg> as_baseline_jpeg(const JpegHeaders& headers);

}  // namespace pipeline
