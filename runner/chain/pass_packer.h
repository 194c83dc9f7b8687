#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runner/chain/pass.h"
#include "runner/chain/plan.h"
#include "stages/core/lowering.h"
#include "stages/shared/channel_gather.h"

namespace pipeline {

// Packs what is done to an image into as few passes as it can. An instruction joins the epilogue of the pass
// before it, where it runs once a pixel; only without one does it wait for the next pass's prologue, where
// it also runs on every halo.
class PassPacker {
 public:
  using Held = Lowering::Held;

  // One channel of a held image.
  struct Place {
    Held image;
    int channel = 0;
  };

  // The image starts as the first of `inputs`.
  explicit PassPacker(std::vector<ImageFormat> inputs);

  const ImageFormat& format() const { return now_.format; }
  const ImageFormat& format_of(Held image) const { return state_of(image).format; }
  int index_of(Held image) const { return state_of(image).image; }
  // What `pipeline plan` calls the work from here on.
  void name_steps(std::string name) { step_ = std::move(name); }

  void map(Instruction instruction);
  void apply(std::shared_ptr<const Operation> operation, const std::vector<Held>& others);
  void combine(const CombineStep& step, const std::vector<Held>& others, std::function<float()> factor);
  // The image becomes these channels, which takes no pass where they already are one image.
  void gather(const std::vector<Place>& places, Alpha alpha, bool is_exact);
  void gather(const std::vector<Place>& places, const ChannelGather::Placement& placement);

  Held hold();
  Held input(int image);
  void resume(Held image) { now_ = state_of(image); }
  // Holds the image as `work` leaves it, and goes back to the one before. `work` may not read that one.
  Held aside(const std::function<void()>& work);

  // Nothing more joins the pass that made the image.
  void close() { now_.is_open = false; }
  // Likewise, and no instruction waits.
  void flush();
  // Gets the image ready for an operation that may not fuse.
  void prepare_for(const Operation& operation);

  // These return the plan's image, and leave the image as it is.
  int store(PixelType type, Quantizer quantizer, Alpha alpha);
  int store_unchanged(const std::vector<int>& taken);
  void drop_alpha_of(Held image) { images_[index_of(image)].alpha = Alpha::none; }

  // `plan` has its outputs and measurements, and gets its images and passes.
  void finish(Plan& plan) &&;

 private:
  // One of the plan's images, and the instructions that still have to run on it.
  struct State {
    int image = Plan::kInput;
    PixelProgram waiting;
    std::vector<std::string> waiting_steps;
    ImageFormat format;
    bool is_open = false;  // Nothing reads it yet, so the pass that makes it can grow.

    Pass::Input as_input() const { return {image, waiting, format.shape.channels}; }
  };

  const State& state_of(Held image) const { return held_.at(static_cast<std::size_t>(image)); }
  void start_gather(const std::vector<Place>& places, const ChannelGather::Placement& placement,
                    bool is_exact);
  void start_pass(std::shared_ptr<const Operation> operation, const std::vector<Held>& others);
  void start_copy();
  void add_step(std::vector<std::string>& steps) const;
  int input_count() const { return static_cast<int>(images_.size() - passes_.size()); }
  Pass& maker() { return passes_[now_.image - input_count()]; }

  std::vector<ImageFormat> images_;
  std::vector<Pass> passes_;
  std::vector<State> held_;
  State now_;
  std::string step_;
};

}  // namespace pipeline
