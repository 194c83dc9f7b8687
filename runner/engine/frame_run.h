#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runner/engine/engine.h"

namespace pipeline {

// One frame's way from its source to its sink, as a series of steps. It has no threads of its own and calls
// no backend: the scheduler takes each step, and runs the jobs.
class FrameRun {
 public:
  enum class Step : std::uint8_t {
    run_job,  // Submit job() to backend(), then call collect().
    wait,     // Another frame's run is computing an image that this one needs. Call when_unblocked().
    write,
  };

  // Plans the frame. Throws StageError.
  FrameRun(const Engine& engine, FrameWindow window, std::unique_ptr<FrameSink> sink);

  // One for each segment of the chain, or one in all for a frame without neighbours.
  const std::vector<Plan>& plans() const { return plans_; }
  MemoryNeed memory() const;

  // To relieve a backend is to decode a file that it could decode, because it is behind.
  void read(bool may_relieve_backend = false);
  Step next_step();
  Job& job() { return job_; }
  Backend& backend() const { return *engine_.backends[slot_.backend]; }
  // Takes the results of a job that has not failed. Returns whether the frame is ready to be written.
  bool collect();
  // `resume` may be called at once, on any thread.
  void when_unblocked(std::function<void()> resume) const;
  void write();
  // After write() or any failure. It frees the images, and wakes the runs that wait for this one.
  void release();
  void append();

  FrameRecord& record() { return record_; }

  // The steps from read() to release(), without the scheduler. `run_job` returns once the job is done. Throws
  // whatever fails.
  void run_on_this_thread(void (*run_job)(Backend&, Job&));

 private:
  // The frame itself, or a neighbour.
  struct Member {
    int offset = 0;
    std::shared_ptr<CachedFrame> frame;
    std::shared_ptr<FrameBuffer> samples;
    std::vector<std::shared_ptr<FrameBuffer>> partners;
  };

  const Member& own() const;
  bool has_all_outputs() const { return slot_.backend == engine_.backends.size(); }
  std::vector<Neighbour> neighbours_of(const Member& member, std::size_t segment) const;
  FrameDescription planned(const ImageName& name) const;
  FrameDescription planned_input(const Member& member, std::size_t segment) const;
  std::shared_ptr<FrameBuffer> image_of(const Member& member, const ImageName& name) const;
  void plan_segments();
  static void read_member(Member& member, std::span<const Encoding> accepted, Warnings& warnings);
  bool read_neighbour(Member& member, std::span<const Encoding> accepted);
  Picture take_samples() const;
  Step next_uncut_step();
  std::shared_ptr<FrameBuffer> input_of(const Member& member) const;
  void set_up_job(const Member& member);
  void take_outputs(Outputs outputs);

  const Chain& chain() const { return own_chain_ ? *own_chain_ : engine_.chain; }

  const Engine& engine_;
  std::shared_ptr<const Chain> own_chain_;
  std::unique_ptr<FrameSink> sink_;
  std::vector<Member> members_;  // In order.
  bool is_cut_ = false;
  ImageFormat format_;
  std::vector<OutputRequest> requests_;
  std::vector<EncodeRequest> encodings_;
  std::vector<Plan> plans_;

  CachedFrame::Slot slot_;          // How far it has come.
  CachedFrame* claimed_ = nullptr;  // Whose slot the job computes.
  std::shared_ptr<CachedFrame> awaited_;
  Job job_;
  std::vector<Outputs> outputs_;
  FrameRecord record_;
};

}  // namespace pipeline
