#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <latch>

#include "cuda/backend/cuda_backend.h"
#include "runner/formats/jpeg/jpeg.h"
#include "runner/frame/picture_copy.h"
#include "tests/io/pictures.h"
#include "tests/support/catch.h"
#include "tests/support/run_now.h"

namespace pipeline::test {
namespace {

std::unique_ptr<Backend> backend_or_skip() {
  const CudaSurvey survey = survey_cuda();
  if (survey.devices.empty()) {
    std::printf("skipped: %s\n", survey.problem.c_str());
    std::exit(77);
  }
  return make_cuda_backend(pool(), {{survey.devices.front()}});
}

// With no passes, so that only the codecs touch the picture.
Job job_for(Picture input, const EncodeRequest& request = {}) {
  Job job;
  job.plan = {.images = {input.format}, .outputs = {Plan::kInput}};
  job.input = std::move(input);
  job.encode_requests = {request};
  return job;
}

Picture result_of(Backend& backend, Job job) {
  run_now(backend, job);
  INFO((job.failure ? job.failure->message : ""));
  REQUIRE(!job.failure);
  return std::move(job.outputs.front());
}

Picture as_file(const ImageFormat& format, ByteView bytes) {
  Picture file = {format, Encoding::jpeg, pool().allocate(bytes.size())};
  std::memcpy(file.bytes.data(), bytes.data(), bytes.size());
  return file;
}

Picture decoded(ByteView file, const ImageFormat& format) {
  Warnings warnings;
  Picture picture = decode_jpeg(file, format, pool(), warnings);
  CHECK(warnings.empty());
  return picture;
}

}  // namespace

TEST_CASE("the GPU writes the PNG file that the CPU writes") {
  const auto backend = backend_or_skip();
  for (const auto& [width, height] :
       {std::pair(331, 257), std::pair(20001, 1), std::pair(1, 17000), std::pair(255, 128)}) {
    for (int channels = 1; channels <= 4; ++channels) {
      for (const PixelType type : {PixelType::uint8, PixelType::uint16}) {
        for (const Content content : {Content::noise, Content::flat, Content::photo, Content::patches}) {
          const ImageFormat format = format_of(width, height, channels, type);
          INFO(describe(format) << ", content " << static_cast<int>(content));
          const EncodeRequest request = encode_request(format, nullptr, {.extension = "png"});
          const Picture encoded = result_of(*backend, job_for(make_picture(format, content), request));
          REQUIRE(encoded.encoding == Encoding::png_data);
          const ScratchFile by_gpu("png");
          const ScratchFile by_cpu("png");
          by_gpu.write(encoded);
          by_cpu.write(make_picture(format, content));
          CHECK((by_gpu.bytes() == by_cpu.bytes()));
          CHECK(same_pixels(by_gpu.read({.fast_paths = false}), make_picture(format, content)));
        }
      }
    }
  }
}

TEST_CASE("a PNG too large for a stream's own pinned buffer comes back whole") {
  const Picture picture = make_picture(format_of(2100, 1500, 3), Content::noise);
  const ScratchFile file("png");
  file.write(result_of(*backend_or_skip(), job_for(copy_of(picture, pool()), {Encoding::png_data})));
  CHECK(same_pixels(file.read({.fast_paths = false}), picture));
}

TEST_CASE("the GPU reads and writes the rows of a BMP as the CPU does") {
  const auto backend = backend_or_skip();
  for (const int width : {1, 2, 3, 4, 777}) {
    for (const int channels : {3, 4}) {
      const Picture picture = make_picture(format_of(width, 131, channels), Content::noise);
      INFO(describe(picture.format));
      const ScratchFile by_cpu("bmp");
      const ScratchFile by_gpu("bmp");
      by_cpu.write(picture);
      Picture rows = by_cpu.read({.accepted = backend->input_encodings()});
      REQUIRE(rows.encoding == Encoding::bmp_rows);
      Picture pixels = result_of(*backend, job_for(std::move(rows)));
      CHECK(same_pixels(pixels, picture));
      by_gpu.write(result_of(*backend, job_for(std::move(pixels), {Encoding::bmp_rows})));
      CHECK((by_gpu.bytes() == by_cpu.bytes()));
    }
  }
}

TEST_CASE("the GPU decodes a JPEG as libjpeg does in any company, and a damaged one fails alone") {
  const auto backend = backend_or_skip();
  std::vector<Picture> expected;
  std::deque<Job> jobs;
  for (const Subsampling subsampling : {Subsampling{1, 1}, Subsampling{2, 1}, Subsampling{2, 2}}) {
    for (const ImageFormat& format :
         {format_of(640, 480, 3), format_of(2027, 1259, 3), format_of(515, 517, 1)}) {
      for (const Content content : {Content::photo, Content::patches, Content::noise}) {
        INFO(describe(format) << ", subsampling " << subsampling.x << "x" << subsampling.y);
        const Bytes file =
            encode_jpeg(make_picture(format, content), {90, subsampling}, content == Content::photo);
        expected.push_back(decoded(file, format));
        CHECK(same_pixels(result_of(*backend, job_for(as_file(format, file))), expected.back()));
        jobs.push_back(job_for(as_file(format, file)));
      }
    }
  }
  constexpr std::size_t kDamaged = 13;
  jobs[kDamaged].input.bytes.shrink(jobs[kDamaged].input.bytes.size() / 2);

  std::latch done(std::ssize(jobs));
  for (Job& job : jobs) backend->submit(job, [&done] { done.count_down(); });
  done.wait();
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    REQUIRE(jobs[i].failure.has_value() == (i == kDamaged));
    if (i != kDamaged) CHECK(same_pixels(jobs[i].outputs.front(), expected[i]));
  }
}

TEST_CASE("the GPU writes a JPEG with libjpeg's pixels, and no larger") {
  const auto backend = backend_or_skip();
  for (const JpegSettings settings :
       {JpegSettings{90, {2, 2}}, JpegSettings{50, {2, 1}}, JpegSettings{98, {1, 1}}}) {
    for (const ImageFormat& format : {format_of(1027, 259, 3), format_of(640, 480, 1)}) {
      INFO(describe(format) << ", quality " << settings.quality);
      const Picture by_gpu =
          result_of(*backend, job_for(make_picture(format, Content::photo), {Encoding::jpeg, settings}));
      REQUIRE(by_gpu.encoding == Encoding::jpeg);
      const Bytes by_cpu = encode_jpeg(make_picture(format, Content::photo), settings, false);
      CHECK(same_pixels(decoded(view_of(by_gpu.bytes), format), decoded(by_cpu, format)));
      CHECK(by_gpu.bytes.size() < by_cpu.size());
    }
  }
}

}  // namespace pipeline::test
