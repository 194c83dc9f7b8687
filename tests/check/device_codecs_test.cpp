#include <algorithm>
#include <cstring>

#include "runner/app/check/session.h"
#include "runner/chain/cpu_backend.h"
#include "runner/formats/device_forms.h"
#include "runner/formats/jpeg/jpeg.h"
#include "runner/frame/decoder_card.h"
#include "stages/builtin.h"
#include "tests/support/catch.h"
#include "tests/support/run_now.h"
#include "tests/support/scratch_folder.h"

namespace pipeline {
namespace {

enum class Fault : std::uint8_t { none, decoder, encoder };

struct AbsentCard final : DecoderCard {
  CUctx_st* context() override { return nullptr; }
  std::shared_ptr<const CardPlanes> keep(const VideoSurface& /*surface*/, const Shape& /*shape*/,
                                         const YuvLayout& /*layout*/) override {
    return nullptr;
  }
};

// The CPU, with codecs as a device has them. One of them may spoil some bytes.
class CodecBackend final : public Backend {
 public:
  CodecBackend(HostPool& pool, Fault fault) : pool_(pool), cpu_(make_cpu_backend(pool)), fault_(fault) {}

  std::string description() const override { return "codecs"; }
  std::size_t working_bytes(const Plan& plan) const override { return cpu_->working_bytes(plan); }
  int concurrent_jobs() const override { return 0; }
  std::vector<Encoding> input_encodings() const override {
    return {Encoding::bmp_rows, Encoding::yuv, Encoding::jpeg};
  }
  DecoderCard* decoder_card() override { return &card_; }

  void submit(Job& job, std::function<void()> done) override {
    decode(job.input);
    for (std::shared_ptr<FrameBuffer>& frame : job.frames) {
      const std::shared_ptr<FrameBuffer> shared = std::exchange(frame, std::make_shared<FrameBuffer>());
      const Picture& picture = shared->picture;
      frame->picture = {picture.format, picture.encoding, buffer_of(view_of(picture.bytes)), picture.yuv};
      decode(frame->picture);
    }
    run_now(*cpu_, job);
    for (std::size_t i = 0; i < job.encode_requests.size(); ++i)
      encode(job.outputs[i], job.encode_requests[i]);
    done();
  }

 private:
  HostBuffer buffer_of(ByteView bytes) const {
    HostBuffer buffer = pool_.allocate(bytes.size());
    std::memcpy(buffer.data(), bytes.data(), bytes.size());
    return buffer;
  }

  void spoil(Picture& picture, Fault fault) const {
    if (fault == fault_) std::fill_n(picture.bytes.data(), 48, std::byte{0});
  }

  void decode(Picture& picture) const {
    if (picture.encoding == Encoding::pixels) return;
    decode_on_host(picture, pool_);
    spoil(picture, Fault::decoder);
  }

  void encode(Picture& picture, const EncodeRequest& request) const {
    if (request.encoding == Encoding::pixels || request.encoding == Encoding::png_data) return;
    spoil(picture, Fault::encoder);
    if (request.encoding == Encoding::yuv) {
      picture = encode_yuv(picture, request.yuv, pool_);
    } else if (request.encoding == Encoding::jpeg) {
      JpegSettings settings = request.jpeg;
      --settings.quality;  // Another encoder gives other pixels.
      picture = {picture.format, Encoding::jpeg, buffer_of(encode_jpeg(picture, settings, false))};
    } else {
      // Turning the rows over and swapping red and blue is its own inverse.
      picture.encoding = Encoding::bmp_rows;
      decode_on_host(picture, pool_);
      picture.encoding = Encoding::bmp_rows;
    }
  }

  HostPool& pool_;
  std::unique_ptr<Backend> cpu_;
  Fault fault_;
  AbsentCard card_;
};

void write_input(const std::string& path, HostPool& pool) {
  if (path.ends_with("y4m")) {
    const std::string frame = "FRAME\n" + std::string(16 * 16 * 3 / 2, 'x');
    return write_file(path, "YUV4MPEG2 W16 H16 F25:1 Ip A1:1 C420jpeg\n" + frame + frame);
  }
  // Large enough for a device's JPEG codecs.
  const Picture picture = allocate_picture({{512, 512, 3}, PixelType::uint8}, pool);
  for (std::size_t i = 0; i < picture.bytes.size(); ++i)
    picture.bytes.data()[i] = static_cast<std::byte>(100 + i % 1536 / 16);
  Warnings none;
  write_image(path, picture, nullptr, {.extension = std::string(extension_of(path))}, pool, none);
}

std::vector<Case> check_with(Fault fault, const std::string& name, const std::string& stage) {
  const ScratchFolder folder;
  HostPool pool(64 << 20);
  write_input(folder / name, pool);
  const std::string output = name.ends_with("y4m") ? "out.mp4" : "out";
  write_file(folder / "c.yaml", "input: " + name + "\noutput: " + output + "\nstages: [" + stage + "]");
  const Config config = load_config(folder / "c.yaml", {}, builtin_stages());
  CodecBackend backend(pool, fault);
  std::atomic<bool> stop{false};
  std::vector<Case> cases;
  const Session session{
      {config, pool, backend}, {1, 64 << 20}, stop, nullptr, [&cases](const std::vector<Case>& found) {
        cases.insert(cases.end(), found.begin(), found.end());
      }};
  check_against(session, WorkList(config), *make_cpu_backend(pool));
  return cases;
}

TEST_CASE("--against finds a fault in a device's decoder or encoder") {
  for (const auto& [name, stage] :
       {std::pair{"a.bmp", "box: 3"}, {"a.jpg", "box: 3"}, {"a.y4m", "box: 3"}, {"b.y4m", "temporal_mean"}}) {
    for (const Fault fault : {Fault::none, Fault::decoder, Fault::encoder}) {
      const std::string input = name;
      const std::vector<Case> cases = check_with(fault, input, stage);
      CAPTURE(input, fault);
      REQUIRE(cases.size() == (input.ends_with("y4m") ? 2 : 1));
      for (const Case& result : cases) {
        CAPTURE(result.reason);
        CHECK(result.verdict == (fault == Fault::none ? Verdict::passed : Verdict::failed));
        CHECK(result.reason.starts_with("with the device's codecs") == (fault != Fault::none));
      }
    }
  }
}

}  // namespace
}  // namespace pipeline
