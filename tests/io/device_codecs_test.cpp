#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <latch>

#include "cuda/backend/cuda_backend.h"
#include "runner/formats/jpeg/jpeg.h"
#include "runner/formats/jpeg/jpeg_headers.h"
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

struct Difference {
  int largest = 0;
  double mean = 0;
};

Difference difference(const Picture& a, const Picture& b) {
  Difference result;
  for (std::size_t i = 0; i < a.format.bytes(); ++i) {
    const int error = std::abs(data_of(a.bytes)[i] - data_of(b.bytes)[i]);
    result.largest = std::max(result.largest, error);
    result.mean += error / static_cast<double>(a.format.bytes());
  }
  return result;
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

TEST_CASE("the GPU decodes a JPEG nearly as libjpeg does, and the same in any company") {
  const auto backend = backend_or_skip();
  std::vector<Picture> alone;
  std::deque<Job> jobs;
  Difference worst;
  for (const Subsampling subsampling : {Subsampling{1, 1}, Subsampling{2, 1}, Subsampling{2, 2}}) {
    for (const ImageFormat& format :
         {format_of(640, 480, 3), format_of(1027, 259, 3), format_of(515, 517, 1)}) {
      for (const Content content : {Content::photo, Content::patches}) {
        INFO(describe(format) << ", subsampling " << subsampling.x << "x" << subsampling.y);
        const Bytes file =
            encode_jpeg(make_picture(format, content), {90, subsampling}, content == Content::photo);
        alone.push_back(result_of(*backend, job_for(as_file(format, file))));
        const Difference found = difference(alone.back(), decoded(file, format));
        CHECK(found.largest <= 4);
        CHECK(found.mean < 0.25);
        worst = {std::max(worst.largest, found.largest), std::max(worst.mean, found.mean)};
        jobs.push_back(job_for(as_file(format, file)));
      }
    }
  }
  std::printf(
      "JPEG %s: at most %d levels from libjpeg, %.3f on average\n",
      std::ranges::count(backend->input_encodings(), Encoding::jpeg) != 0 ? "in hardware" : "on the host",
      worst.largest, worst.mean);

  std::latch done(std::ssize(jobs));
  for (Job& job : jobs) backend->submit(job, [&done] { done.count_down(); });
  done.wait();
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    REQUIRE(!jobs[i].failure);
    CHECK(same_pixels(jobs[i].outputs.front(), alone[i]));
  }
}

TEST_CASE("the GPU encodes a JPEG as well as libjpeg does") {
  const auto backend = backend_or_skip();
  for (const JpegSettings settings :
       {JpegSettings{90, {2, 2}}, JpegSettings{50, {2, 1}}, JpegSettings{98, {1, 1}}}) {
    for (const ImageFormat& format : {format_of(1027, 259, 3), format_of(640, 480, 3)}) {
      INFO(describe(format) << ", quality " << settings.quality);
      const Picture original = make_picture(format, Content::photo);
      const ScratchFile file("jpg");
      file.write(
          result_of(*backend, job_for(make_picture(format, Content::photo), {Encoding::jpeg, settings})),
          {.quality = settings.quality});
      const Bytes by_gpu = file.bytes();
      const Bytes by_cpu = encode_jpeg(original, settings, false);
      const JpegHeaders headers = read_jpeg_headers(by_gpu).value_or(JpegHeaders());
      CHECK((headers.common_subsampling() == settings.subsampling));
      CHECK(by_gpu.size() < by_cpu.size() * 11 / 10);
      CHECK(difference(decoded(by_gpu, format), original).mean <
            1.1 * difference(decoded(by_cpu, format), original).mean);
    }
  }
}

}  // namespace pipeline::test
