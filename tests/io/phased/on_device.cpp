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
    // Never destroyed, since the driver may be gone by then. It keeps no memory, so that sizes are exact.
    auto* memory = new StreamMemory(make_stream().release(),
                                    make_memory_pool(survey.devices.front().index).release(), 0);
    return new CodecStream(*memory, pool);
  }();
  return *stream;
}

std::optional<Picture> downloaded(bool is_decoded, const std::byte* pixels, const ImageFormat& format,
                                  HostPool& pool) {
  if (!is_decoded) return std::nullopt;
  Picture picture = allocate_picture(format, pool);
  std::memcpy(picture.bytes.data(), stream_or_skip(pool).fetch(pixels, format.bytes()), format.bytes());
  return picture;
}

DeviceBuffer uploaded(CodecStream& stream, const std::byte* pixels, const ImageFormat& format) {
  DeviceBuffer copy = stream.allocate(format.bytes());
  stream.send({pixels, format.bytes()}, copy.get());
  return copy;
}

}  // namespace

std::optional<Picture> inflated(const Picture& packed, HostPool& pool) {
  CodecStream& stream = stream_or_skip(pool);
  const DeviceBuffer pixels = stream.allocate_zeros(packed.format.bytes());
  return downloaded(inflate_on_device(stream, packed, pixels.get()), pixels.get(), packed.format, pool);
}

std::optional<Picture> deflated(const Picture& picture, const RowBlocks& blocks, HostPool& pool) {
  CodecStream& stream = stream_or_skip(pool);
  return deflate_on_device(stream, uploaded(stream, picture.bytes.data(), picture.format).get(),
                           picture.format, blocks);
}

std::vector<std::optional<Picture>> decoded_jpegs(std::vector<JpegDecodeRequest> requests, HostPool& pool) {
  CodecStream& stream = stream_or_skip(pool);
  std::vector<DeviceBuffer> memory;
  for (JpegDecodeRequest& request : requests)
    request.pixels = memory.emplace_back(stream.allocate_zeros(request.format.bytes())).get();
  decode_jpegs_on_device(stream, requests);
  std::vector<std::optional<Picture>> pictures;
  for (const JpegDecodeRequest& request : requests)
    pictures.push_back(downloaded(request.is_decoded, request.pixels, request.format, pool));
  return pictures;
}

void encode_jpegs(std::span<JpegEncodeRequest> requests, HostPool& pool) {
  CodecStream& stream = stream_or_skip(pool);
  std::vector<DeviceBuffer> memory;
  for (JpegEncodeRequest& request : requests)
    request.pixels = memory.emplace_back(uploaded(stream, request.pixels, request.format)).get();
  encode_jpegs_on_device(stream, requests);
}

}  // namespace pipeline::test
