#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "cuda/backend/cuda_backend.h"
#include "cuda/codecs/jpeg/decoder.h"
#include "cuda/codecs/jpeg/encoder.h"
#include "cuda/codecs/zlib_codecs.h"
#include "cuda/runtime/error.h"
#include "tests/io/phased/under_test.h"

namespace pipeline::test {
namespace {

// Without a card, the program ends as skipped.
CodecStream& stream_or_skip(HostPool& pool) {
  static CodecStream* const stream = [&] {
    const CudaSurvey survey = survey_cuda();
    if (survey.devices.empty()) {
      std::printf("skipped: %s\n", survey.problem.c_str());
      std::exit(77);
    }
    check(cudaSetDevice(survey.devices.front().index));
    // Never destroyed, since the driver may be gone by then.
    return new CodecStream(make_stream().release(), make_memory_pool(survey.devices.front().index).release(),
                           pool);
  }();
  return *stream;
}

template <typename Decode>
std::optional<Picture> decoded(const ImageFormat& format, HostPool& pool, const Decode& decode) {
  CodecStream& stream = stream_or_skip(pool);
  const DeviceBuffer pixels = stream.allocate_zeros(format.bytes());
  if (!decode(stream, pixels.get())) return std::nullopt;
  Picture picture = allocate_picture(format, pool);
  std::memcpy(picture.bytes.data(), stream.fetch(pixels.get(), format.bytes()), format.bytes());
  return picture;
}

DeviceBuffer uploaded(CodecStream& stream, const Picture& picture) {
  DeviceBuffer pixels = stream.allocate(picture.bytes.size());
  check(cudaMemcpyAsync(pixels.get(), picture.bytes.data(), picture.bytes.size(), cudaMemcpyHostToDevice,
                        stream.get()));
  return pixels;
}

}  // namespace

std::optional<Picture> inflated(const Picture& packed, HostPool& pool) {
  return decoded(packed.format, pool, [&](CodecStream& stream, std::byte* pixels) {
    return inflate_on_device(stream, packed, pixels);
  });
}

std::optional<Picture> deflated(const Picture& picture, const RowBlocks& blocks, HostPool& pool) {
  CodecStream& stream = stream_or_skip(pool);
  return deflate_on_device(stream, uploaded(stream, picture).get(), picture.format, blocks);
}

std::optional<Picture> decoded_jpeg(ByteView file, const ImageFormat& format, HostPool& pool) {
  return decoded(format, pool, [&](CodecStream& stream, std::byte* pixels) {
    return decode_jpeg_on_device(stream, file, format, pixels);
  });
}

std::optional<Picture> encoded_jpeg(const Picture& picture, const JpegSettings& settings, HostPool& pool) {
  CodecStream& stream = stream_or_skip(pool);
  return encode_jpeg_on_device(stream, uploaded(stream, picture).get(), picture.format, settings);
}

}  // namespace pipeline::test
