#include <nlohmann/json.hpp>

#include "runner/app/report/json_report.h"
#include "runner/chain/cpu_backend.h"
#include "stages/builtin.h"
#include "tests/stages/reporting_stage.h"
#include "tests/support/catch.h"
#include "tests/support/scratch_folder.h"

namespace pipeline {
namespace {

using Json = nlohmann::json;

class Recorder final : public BatchObserver {
 public:
  explicit Recorder(const WorkList& work) : record(work, true) {}

  void add(std::size_t item, FileResult result) override { record.add(item, std::move(result)); }

  RunRecord record;
};

// The report's entries for the files.
Json run(const ScratchFolder& folder, const std::string& yaml) {
  Registry registry = builtin_stages();
  registry.add<testing::ReportingStage>({"look"});
  write_file(folder / "c.yaml", yaml);
  const Config config = load_config(folder / "c.yaml", {}, registry);
  WorkList work(config);
  work.resume(config);
  HostPool pool(1 << 20);
  Temporaries temporaries;
  std::atomic<bool> stop = false;
  Recorder recorder(work);
  run_batch({config, pool, *make_cpu_backend(pool)}, work, {1, 1 << 20}, temporaries, stop, recorder);
  return Json::parse(report_json(recorder.record))["files"];
}

TEST_CASE("a stage's note and its own frame's measurement reach the report") {
  const ScratchFolder folder;
  const std::array<char, 3> levels{10, 20, 60};
  for (std::size_t i = 0; i < levels.size(); ++i)
    write_file(folder / ("in/" + std::to_string(i) + ".pgm"), "P5 4 4 255\n" + std::string(16, levels.at(i)));

  const Json files = run(folder, "input: in\noutput: out\nstages: [look, temporal_mean: 1]");
  REQUIRE(files.size() == levels.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    CHECK(files[i]["warnings"] == Json::array({"look: it has looked"}));
    REQUIRE(files[i]["measured"].size() == 1);
    CHECK(files[i]["measured"][0]["stage"] == "look");
    CHECK(std::abs(files[i]["measured"][0]["corner"].get<double>() - levels.at(i) / 255.0) < 1e-6);
  }

  const Json of_images = run(folder, "input: in\noutput: {path: v.mkv, codec: ffv1}\nstages: []");
  CHECK(of_images[0]["measured"].empty());
  const Json of_video = run(folder, "input: v.mkv\noutput: w.mkv\nstages: [look]");
  CHECK(of_video[0]["warnings"] == Json::array({"look: it has looked"}));
  CHECK(std::abs(of_video[0]["measured"][0]["corner"].get<double>() - 30 / 255.0) < 1.0 / 255);
}

}  // namespace
}  // namespace pipeline
