#include "runner/chain/cpu_backend.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "runner/chain/failure.h"
#include "runner/chain/host_images.h"
#include "stages/cpu/isa.h"

namespace pipeline {
namespace {

class TbbContext final : public CpuContext {
 public:
  explicit TbbContext(const Job& job) : job_(job) {}

  void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) override {
    // Isolated, or a thread that waits here would start on another file and hold this one up. Its own
    // group keeps a failure here from cancelling the caller's graph.
    tbb::task_group_context group(tbb::task_group_context::isolated);
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(
          std::size_t{0}, count,
          [&](std::size_t index) {
            throw_if_cancelled(job_);
            body(index);
          },
          group);
    });
  }

 private:
  const Job& job_;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(HostPool& pool, CpuCode code) : pool_(pool), code_(code) {}

  std::string description() const override { return std::string("cpu (") + name_of(best_isa()) + ")"; }
  std::size_t working_bytes(const Plan& plan) const override { return intermediate_bytes(plan); }
  int concurrent_jobs() const override { return 0; }

  void submit(Job& job, std::function<void()> done) override {
    job.device = "cpu";
    record_failure(job, [&] { run(job); });
    done();
  }

 private:
  void run(Job& job) {
    const ScopedSpan span(job.spans, Phase::filter);
    TbbContext context(job);
    run_on_host_images(job, pool_,
                       [&](const Pass& pass, const std::vector<Picture*>& inputs, Picture& output) {
                         std::vector<ImageView> views;
                         views.reserve(inputs.size());
                         for (const Picture* input : inputs) views.push_back(view_of(*input));
                         const Operands operands = pass.bind(views, view_of(output));
                         if (code_ == CpuCode::plain) {
                           pass.operation->run_plain(operands, context);
                         } else {
                           pass.operation->run_cpu(operands, context);
                         }
                       });
  }

  HostPool& pool_;
  CpuCode code_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(HostPool& pool, CpuCode code) {
  return std::make_unique<CpuBackend>(pool, code);
}

}  // namespace pipeline
