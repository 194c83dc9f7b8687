#include <algorithm>

#include "runner/app/check/session.h"
#include "runner/chain/cpu_backend.h"
#include "stages/builtin.h"
#include "tests/support/catch.h"
#include "tests/support/run_now.h"
#include "tests/support/scratch_folder.h"

namespace pipeline {
namespace {

// The CPU, but with one wrong sample in the result of any plan that has a certain stage.
class SpeckledBackend final : public Backend {
 public:
  SpeckledBackend(HostPool& pool, std::string stage)
      : cpu_(make_cpu_backend(pool)), stage_(std::move(stage)) {}

  std::string description() const override { return "speckled"; }
  std::size_t working_bytes(const Plan& plan) const override { return cpu_->working_bytes(plan); }
  int concurrent_jobs() const override { return 0; }

  void submit(Job& job, std::function<void()> done) override {
    run_now(*cpu_, job);
    const auto has_stage = [this](const std::string& pass) { return pass.find(stage_) != std::string::npos; };
    if (std::ranges::any_of(describe_passes(job.plan), has_stage)) {
      const Picture& result = job.outputs.back();
      std::fill_n(result.bytes.data(), size_of(result.format.type), std::byte{0});
    }
    done();
  }

 private:
  std::unique_ptr<Backend> cpu_;
  std::string stage_;
};

Case check_with_speckles_in(const std::string& stage) {
  const ScratchFolder folder;
  write_file(folder / "a.pgm", "P5 16 16 255\n" + std::string(256, 'x'));
  write_file(folder / "c.yaml", "input: a.pgm\noutput: b.png\nstages: [gaussian: 1, box: 3, unsharp: 1]");
  const Config config = load_config(folder / "c.yaml", {}, builtin_stages());
  HostPool pool(1 << 20);
  SpeckledBackend backend(pool, stage);
  std::atomic<bool> stop{false};
  std::vector<Case> cases;
  const Session session{
      {config, pool, backend}, {1, 1 << 20}, stop, nullptr, [&cases](std::vector<Case> found) {
        cases = std::move(found);
      }};
  check_against(session, WorkList(config), *make_cpu_backend(pool));
  return cases.at(0);
}

TEST_CASE("--against names the first stage at which two backends part") {
  CHECK(check_with_speckles_in("no such stage").verdict == Verdict::passed);
  CHECK(check_with_speckles_in("gaussian").reason.starts_with("they part at stage 1, gaussian"));
  CHECK(check_with_speckles_in("box").reason.starts_with("they part at stage 2, box"));
  const Case last = check_with_speckles_in("unsharp");
  CHECK(last.verdict == Verdict::failed);
  CHECK(last.reason.starts_with("they part at stage 3, unsharp"));
}

}  // namespace
}  // namespace pipeline
