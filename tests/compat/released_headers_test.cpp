// Compiled with the headers of release 0.1.0, and linked with today's library.

#include <pipeline/pipeline.h>

#include <fstream>

#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace pipeline {
namespace {

TEST_CASE("an old program runs an old plugin on an image in memory") {
  const auto nudge = Pipeline::from_stage("nudge", {{"by", "5/255"}}, {.device = "cpu", .plugins = {PLUGIN}});
  const std::vector<std::uint8_t> pixels{10, 20, 30};
  const ImageResult result = nudge.run({.width = 3, .height = 1}, std::as_bytes(std::span(pixels)));
  const auto samples = result.image.samples<std::uint8_t>();
  CHECK(std::vector(samples.begin(), samples.end()) == std::vector<std::uint8_t>{25, 35, 35});
  CHECK(result.image.layout == ImageLayout{.width = 3, .height = 1});
  CHECK(result.warnings.empty());
}

TEST_CASE("an old program reads the report of a run on files") {
  const ScratchFolder folder;
  std::ofstream(folder / "a.pgm") << "P5 2 1 255\nAB";
  std::ofstream(folder / "b.pgm") << "not a picture";
  RunProgress last;
  const BatchReport report = Pipeline::from_text("stages: [invert]", {.device = "cpu"})
                                 .run_files({.inputs = {folder.path()}, .output = folder / "out"},
                                            {.on_progress = [&](const RunProgress& now) { last = now; }});
  REQUIRE(report.files.size() == 2);
  CHECK(report.files[0].outputs == std::vector{folder / "out/a.pgm"});
  CHECK(report.files[0].status == FileReport::Status::done);
  CHECK(report.files[1].input == folder / "b.pgm");
  CHECK(report.files[1].error.starts_with("not a picture"));
  CHECK_FALSE(report.is_complete());
  CHECK(last.finished == 2);
}

TEST_CASE("an old program catches the library's errors") {
  try {
    Pipeline::from_stage("no_such_stage");
    FAIL("nothing was thrown");
  } catch (const Error& error) {
    CHECK(error.kind() == Error::Kind::usage);
  }
}

}  // namespace
}  // namespace pipeline
