#pragma once

#include <exception>
#include <memory>

struct jpeg_decompress_struct;

namespace pipeline {

namespace jpeg_huffman {
struct ScanDecoder;
}

// Takes the place of libjpeg's Huffman decoder, which is more than half of its time. One look-up gives up to
// two coefficients and their places. All later steps are still libjpeg's, and so are the pixels.
class FastHuffman {
 public:
  // Thrown on damage, padding or any other surprise. Decode the file again with libjpeg alone, to judge it.
  struct IrregularScan : std::exception {};

  // Both come after jpeg_start_decompress(), on a file in memory.
  static bool suits(jpeg_decompress_struct& codec);
  explicit FastHuffman(jpeg_decompress_struct& codec);
  ~FastHuffman();

 private:
  std::unique_ptr<jpeg_huffman::ScanDecoder> scan_;
};

}  // namespace pipeline
