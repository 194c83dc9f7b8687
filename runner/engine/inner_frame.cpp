#include "runner/engine/inner_frame.h"

#include <tbb/task_arena.h>

#include <future>

#include "runner/engine/frame_run.h"

namespace pipeline {
namespace {

class OneImage final : public FrameSink {
 public:
  OneImage(OutputRequest request, Picture& result) : request_(std::move(request)), result_(result) {}

  std::vector<OutputForm> forms() const override { return {{request_}}; }
  void write(std::vector<Outputs> outputs, Warnings& /*warnings*/) override {
    result_ = std::move(outputs.front().front());
  }

 private:
  OutputRequest request_;
  Picture& result_;
};

void run_and_wait(Backend& backend, Job& job) {
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> finished = done->get_future();
  // The caller holds its frame's lock, so this thread must not take up another frame's work meanwhile.
  tbb::this_task_arena::isolate([&] { backend.submit(job, [done] { done->set_value(); }); });
  finished.wait();
}

}  // namespace

Picture filter_inner_frame(const Engine& engine, FrameWindow window, const OutputRequest& request,
                           Findings& findings) {
  Picture result;
  FrameRun run(engine, std::move(window), std::make_unique<OneImage>(request, result));
  run.run_on_this_thread(run_and_wait);
  findings.add(std::move(run.record().findings));
  return result;
}

}  // namespace pipeline
