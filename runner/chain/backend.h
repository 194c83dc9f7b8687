#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runner/chain/plan.h"
#include "runner/chain/span.h"
#include "runner/frame/frame_buffer.h"
#include "runner/frame/picture.h"

namespace pipeline {

class DecoderCard;

struct JobFailure {
  enum class Kind : std::uint8_t {
    file,           // This file alone.
    out_of_memory,  // Host memory. The input is intact, and the job may succeed with fewer beside it.
    device_fault,   // The device is unusable: end the run.
    cancelled,
  };
  Kind kind = Kind::file;
  std::string message;
};

// One image on its way through a backend.
struct Job {
  Plan plan;
  Picture input;
  // The plan's last inputs, which other jobs read too. If there is one for each, `input` goes unused.
  std::vector<std::shared_ptr<FrameBuffer>> frames;
  std::vector<EncodeRequest> encode_requests;  // One for each of plan.outputs, or none at all.
  // Set from any thread to abandon the work early.
  const std::atomic<bool>* cancelled = nullptr;

  // Filled by the backend: one picture for each of plan.outputs, or a failure.
  std::vector<Picture> outputs;
  std::vector<HostBuffer> measurements;  // The floats of each of plan.measurements.
  std::optional<JobFailure> failure;
  std::vector<Span> spans;
  std::string device;

  bool uses_input() const { return std::ssize(frames) < plan.input_count(); }
};

class Backend {
 public:
  virtual ~Backend() = default;

  // For the summary: "cuda:0 (NVIDIA H100 80GB HBM3)", "cpu (AVX2)".
  virtual std::string description() const = 0;

  // Host memory that a job with this plan takes beside its input and outputs.
  virtual std::size_t working_bytes(const Plan& plan) const = 0;

  // How many jobs it can work on at once beside the threads that submit them. It grows when a backend
  // meets jobs that it takes in batches.
  virtual int concurrent_jobs() const = 0;

  // The forms other than pixels in which a job's input may come.
  virtual std::vector<Encoding> input_encodings() const { return {}; }

  // Whether it has jobs enough for now, so that the host may as well decode the next file.
  virtual bool is_behind() const { return false; }

  // For a source that decodes on a card.
  virtual DecoderCard* decoder_card() { return nullptr; }

  // Never throws and never waits for a device. Calls `done` exactly once, on any thread, perhaps before it
  // returns. `job` must live until then.
  virtual void submit(Job& job, std::function<void()> done) = 0;
};

}  // namespace pipeline
