// Times our kernels, NPP's routes and a device copy side by side, and checks the results.
//
//   kernel_bench [TEXT]    only the rows whose name holds TEXT

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "cuda/backend/stream_context.h"
#include "cuda/runtime/error.h"
#include "runner/chain/cpu_backend.h"
#include "runner/frame/partner.h"
#include "tests/bench/npp_routes.h"
#include "tests/stages/harness.h"
#include "tests/support/memory_sequence.h"

namespace pipeline::bench {
namespace {

using testing::Chain;

constexpr int kBuffers = 6;  // Together they overflow the second-level cache.
constexpr int kRepeats = 15;

struct Work {
  std::string name;
  Chain chain;
  NppRoutes routes;
  PixelType type = PixelType::uint8;
  bool npp_computes_the_same = true;
  Shape shape{kWidth, kHeight, 3};
};

std::vector<float> normalised(std::vector<float> weights) {
  const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
  for (float& weight : weights) weight /= total;
  return weights;
}

std::vector<Work> workloads() {
  const auto stage = [](const char* name, const testing::Values& values) {
    return testing::registry().make(name, values);
  };
  const auto sized = [&](const char* name, double side) {
    return Chain{stage(name, {{"size", Numbers{side}}})};
  };
  std::vector<float> bell;
  for (int i = -8; i <= 8; ++i) bell.push_back(std::exp(static_cast<float>(-i * i) / 128));
  bell = normalised(bell);
  std::vector<float> uneven(25);
  for (int i = 0; i < 25; ++i) uneven[i] = static_cast<float>(1 + i * i % 7);
  uneven = normalised(uneven);
  Matrix rows(5);
  for (int i = 0; i < 25; ++i) rows[i / 5].push_back(uneven[i]);

  const NamedStage gaussian = stage("gaussian", {{"sigma", Numbers{8}}, {"radius", Numbers{8}}});
  const Chain graded{gaussian, stage("exposure", {{"stops", Numbers{0.3}}}),
                     stage("gamma", {{"gamma", Numbers{1.2}}}),
                     stage("levels", {{"black", Numbers{0.05}}, {"white", Numbers{0.95}}}),
                     stage("clamp", {{"min", 0.1}, {"max", 0.9}})};
  const Chain nlm{stage("nlm", {{"noise", 0.25}, {"patch", 7.0}, {"search", 21.0}})};
  // At this noise all blocks of a random picture match, so each group is full: the slowest case.
  const auto bm3d = [&](const char* profile) {
    return Chain{stage("bm3d", {{"noise", 0.25}, {"profile", std::string(profile)}})};
  };
  const auto denoise = [&](const std::string& profile, double frames) {
    return Work{.name = fmt::format("denoise {}{}, 1080p", profile, frames > 0 ? ", frames 2" : ""),
                .chain = {stage("denoise", {{"profile", profile}, {"frames", frames}})},
                .shape = {1920, 1080, 3}};
  };
  const Chain calibration{stage("subtract", {{"image", std::string("other")}}),
                          stage("divide", {{"image", std::string("flat")}, {"normalize", true}})};
  constexpr Shape kHead{181, 217, 1, 181};
  constexpr PixelType kByte = PixelType::uint8;
  constexpr PixelType kFloat = PixelType::float32;
  return {
      {"gaussian 17 taps", {gaussian}, npp_separable_8bit(bell)},
      {"gaussian 17 taps, float", {gaussian}, npp_separable_float(bell), kFloat},
      {"gaussian + 4 per-pixel", graded},
      {"gaussian + 4 per-pixel, float", graded, {}, kFloat},
      {"gaussian sigma 100", {stage("gaussian", {{"sigma", Numbers{100}}})}},
      {"box 3x3", sized("box", 3), npp_box(3)},
      {"box 5x5", sized("box", 5), npp_box(5)},
      {"box 31x31", sized("box", 31), npp_box(31)},
      {"box 31x31, NPP in two passes", sized("box", 31),
       npp_separable_8bit(normalised(std::vector<float>(31, 1)))},
      {"box 101x101", sized("box", 101)},
      {"box 1001x1001", sized("box", 1001)},
      {"median 3x3", sized("median", 3), npp_median(3)},
      {"median 5x5", sized("median", 5), npp_median(5)},
      {"convolve 5x5", {stage("convolve", {{"kernel", rows}})}, npp_convolve(uneven, 5)},
      {"bilateral radius 4",
       {stage("bilateral", {{"sigma", 2.0}, {"range", 0.2}, {"radius", 4.0}})},
       npp_bilateral(4, 2, 0.2F),
       kByte,
       false},
      {"lanczos to half", {stage("resize", {{"scale", Numbers{0.5}}})}, npp_lanczos_to_half(), kByte, false},
      {"nlm 7/21, 1080p", nlm, {}, kByte, false, {1920, 1080, 3}},
      {"nlm 7/21, 1080p, float", nlm, {}, kFloat, false, {1920, 1080, 3}},
      {"bm3d quality, 1080p", bm3d("quality"), {}, kByte, false, {1920, 1080, 3}},
      {"bm3d fast, 1080p", bm3d("fast"), {}, kByte, false, {1920, 1080, 3}},
      denoise("fast", 0),
      denoise("quality", 0),
      denoise("fast", 2),
      denoise("quality", 2),
      {"dark and flat, float", calibration, {}, kFloat},
      {"ACES 2 view, float",
       {stage("colorspace", {{"from", std::string("ACEScg")}, {"display", std::string("sRGB")}})},
       {},
       kFloat},
      {"ACES 1 view, float",
       {stage("colorspace", {{"from", std::string("ACEScg")},
                             {"display", std::string("sRGB")},
                             {"config", std::string("ocio://cg-config-v1.0.0_aces-v1.3_ocio-v2.1")}})},
       {},
       kFloat},
      {"icc to Display P3", {stage("icc", {{"to", std::string("display-p3")}})}},
      {"volume denoise", {stage("denoise", {})}, {}, kFloat, false, kHead},
      {"volume mppca, 128x128x64x64", {stage("mppca", {})}, {}, kFloat, false, {128, 128, 64, 64}},
      {"volume gaussian 2", {stage("gaussian", {{"sigma", Numbers{2}}})}, {}, kFloat, false, kHead},
      {"volume median 3", sized("median", 3), {}, kFloat, false, kHead},
      {"volume nlm 3/11",
       {stage("nlm", {{"noise", 0.25}, {"model", std::string("rician")}})},
       {},
       kFloat,
       false,
       kHead},
      {"volume nlml 3/11", {stage("nlml", {{"noise", 0.25}})}, {}, kFloat, false, kHead},
      {"volume nlml 3/11, local noise",
       {stage("nlml", {{"noise", std::string("local")}})},
       {},
       kFloat,
       false,
       kHead}};
}

// One workload's buffers on the device.
class Bench {
 public:
  Bench(StreamContext& context, const Work& work)
      : context_(context),
        work_(work),
        input_(testing::random_picture({work.shape, work.type}, 1)),
        plan_(testing::plan_for(input_.format, work.chain, work.type,
                                testing::with_all_neighbours(work.chain))) {
    for (const Neighbour& neighbour : testing::with_all_neighbours(work.chain).neighbours)
      neighbours_[neighbour.offset] = testing::random_picture(input_.format, 10 + neighbour.offset);
    std::vector<const Picture*> inputs{&input_};
    for (const auto& [offset, picture] : neighbours_) inputs.push_back(&picture);
    std::vector<std::shared_ptr<FrameBuffer>> partners;
    Warnings warnings;
    for (const auto& [name, partner] : testing::with_partners(input_.format, work.chain).partners)
      inputs.push_back(&partners.emplace_back(partner->samples(warnings))->picture);

    const std::size_t margin = kMarginRows * input_.format.row_bytes();
    const auto allocate = [&](const ImageFormat& format) {
      return ImageView{
          owned_.emplace_back(context.allocate(std::max(format.bytes(), input_.format.bytes()) + 2 * margin))
                  .get() +
              margin,
          format,
          {0, format.shape.rows()}};
    };
    for (auto& images : images_) {
      for (const ImageFormat& format : plan_.images) images.push_back(allocate(format));
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        check(cudaMemcpyAsync(images[i].data, inputs[i]->bytes.data(), inputs[i]->format.bytes(),
                              cudaMemcpyHostToDevice, context.stream()));
      }
    }
    check(cudaStreamSynchronize(context.stream()));
    between_ = allocate(input_.format).data;
  }

  // Prints the row; false when a result is wrong.
  bool run() {
    // A copy reads one image and writes one. It is scaled to the number of images that the work touches.
    const double copy =
        (plan_.input_count() + 1) / 2.0 * microseconds([&](const Images& images) {
          check(cudaMemcpyAsync(output_of(images).data, images[Plan::kInput].data, input_.format.bytes(),
                                cudaMemcpyDeviceToDevice, context_.stream()));
        });
    const double ours = microseconds([&](const Images& images) { run_passes(images); });
    const Picture result = download();
    bool is_right = testing::agree(work_.chain.front(), result, on_cpu());

    std::string npp = " | | ";
    double fastest = INFINITY;
    for (const NppRoute& route : work_.routes) {
      int status = 0;
      const double time = microseconds([&](const Images& images) {
        status = route.run({images[Plan::kInput].data, between_, output_of(images).data, context_.stream()});
      });
      if (status != 0) fmt::print(stderr, "{}: NPP's {} returned {}\n", work_.name, route.name, status);
      if (status != 0 || time >= fastest) continue;
      fastest = time;
      npp = fmt::format("{:.0f} | {:.2f} | {}", time, time / ours, route.name);
      is_right = is_right && (!work_.npp_computes_the_same || agrees_inside(result, download()));
    }
    fmt::print("| {} | {:.1f} | {:.2f} | {} | {} |\n", work_.name, ours, ours / copy, npp,
               is_right ? "ok" : "WRONG");
    return is_right;
  }

 private:
  using Images = std::vector<ImageView>;

  const ImageView& output_of(const Images& images) const { return images[plan_.outputs[0]]; }

  Picture on_cpu() const {
    const auto backend = make_cpu_backend(testing::pool());
    if (neighbours_.empty()) return testing::run(*backend, input_, work_.chain, work_.type);
    testing::Clip clip{{0, &input_}};
    for (const auto& [offset, picture] : neighbours_) clip[offset] = &picture;
    const OutputRequest request{work_.chain.size(), work_.type};
    return std::move(
        testing::run_clip(*backend, testing::pool(), clip, {0}, work_.chain, {request}).at(0).at(0));
  }

  void run_passes(const Images& images) {
    for (const auto& pass : plan_.passes) {
      Images inputs;
      for (const Pass::Input& input : pass->inputs) inputs.push_back(images[input.image]);
      context_.run_pass(*pass, inputs, images[pass->output]);
    }
  }

  // The median, after a round to warm up. Calls are queued back to back, so the host's time stays out.
  double microseconds(const std::function<void(const Images&)>& call) {
    std::vector<Event> events;
    std::generate_n(std::back_inserter(events), kRepeats + 1, make_event);
    for (const Images& images : images_) call(images);
    for (int i = 0; i <= kRepeats; ++i) {
      check(cudaEventRecord(events[i].get(), context_.stream()));
      if (i < kRepeats) call(images_[i % kBuffers]);
    }
    check(cudaStreamSynchronize(context_.stream()));
    std::vector<float> times(kRepeats);
    for (int i = 0; i < kRepeats; ++i)
      check(cudaEventElapsedTime(&times[i], events[i].get(), events[i + 1].get()));
    std::ranges::sort(times);
    return 1000.0 * times[kRepeats / 2];
  }

  Picture download() const {
    const ImageView& view = output_of(images_[0]);
    Picture picture{view.format, Encoding::pixels, testing::pool().allocate(view.format.bytes())};
    check(cudaMemcpy(picture.bytes.data(), view.data, view.format.bytes(), cudaMemcpyDeviceToHost));
    return picture;
  }

  // Away from the borders. NPP truncates, and does so twice in two passes.
  bool agrees_inside(const Picture& ours, const Picture& theirs) const {
    const std::vector<float> a = testing::intensities(ours);
    const std::vector<float> b = testing::intensities(theirs);
    for (std::size_t y = kMarginRows; y < kHeight - kMarginRows; ++y) {
      for (std::size_t i = 3 * (y * kWidth + kMarginRows); i < 3 * ((y + 1) * kWidth - kMarginRows); ++i) {
        if (!(std::abs(a[i] - b[i]) <= 2 * testing::tolerance_for(work_.type))) return false;
      }
    }
    return true;
  }

  StreamContext& context_;
  const Work& work_;
  Picture input_;
  std::map<int, Picture> neighbours_;
  Plan plan_;
  std::vector<DeviceBuffer> owned_;
  std::vector<Images> images_{kBuffers};
  std::byte* between_ = nullptr;
};

int run_all(const std::string& wanted) {
  Device device(0, 0);
  StreamContext context(device, testing::pool(), 0);
  fmt::print(
      "| Work | Ours, us | Times a copy | NPP, us | Times NPP's speed | NPP's fastest route | Result "
      "|\n|---|---|---|---|---|---|---|\n");
  bool all_right = true;
  for (const Work& work : workloads()) {
    if (work.name.find(wanted) != std::string::npos) all_right = Bench(context, work).run() && all_right;
  }
  return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace pipeline::bench

int main(int count, char** arguments) try {
  return pipeline::bench::run_all(count > 1 ? arguments[1] : "");
} catch (const std::exception& error) {
  std::fprintf(stderr, "kernel_bench: %s\n", error.what());
  return EXIT_FAILURE;
}
